import com.fasterxml.jackson.databind.node.ObjectNode;
import java.io.ByteArrayOutputStream;
import java.lang.reflect.Method;
import java.net.URL;
import java.net.URLClassLoader;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.apache.avro.Schema;
import org.apache.avro.generic.GenericDatumWriter;
import org.apache.avro.generic.GenericRecord;
import org.apache.avro.io.EncoderFactory;
import org.apache.hudi.HoodieWriterUtils;
import org.apache.hudi.common.config.TypedProperties;
import org.apache.hudi.common.model.HoodieKey;
import org.apache.hudi.keygen.BaseKeyGenerator;
import org.apache.hudi.keygen.BuiltinKeyGenerator;
import org.apache.hudi.keygen.SimpleAvroKeyGenerator;
import org.apache.hudi.keygen.factory.HoodieSparkKeyGeneratorFactory;
import org.apache.spark.sql.avro.AvroDataToCatalyst;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.catalyst.expressions.BoundReference;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.expressions.GenericInternalRow;
import org.apache.spark.sql.internal.SQLConf;
import org.apache.spark.sql.types.DataType;
import org.apache.spark.sql.types.DataTypes;
import org.apache.spark.sql.types.StructType;
import org.apache.spark.unsafe.types.UTF8String;
import scala.Function1;
import scala.Predef;
import scala.collection.JavaConverters;

/** Decodes as from_avro does, then makes the calls of Hudi's data source. It needs no SparkContext. */
final class SparkWriter implements Driver.Writer {
  private static final String CLASS = Driver.WRITE + "keygenerator.class";
  private static final String TO_AVRO = "createInternalRowToAvroConverter";
  private static final ClassLoader SPARK_AVRO = new SparkAvro();
  // 1582-10-15 and 1900-01-01.
  private static final int FIRST_DAY = -141_427;
  private static final long FIRST_MICROS = -2_208_988_800_000_000L;

  SparkWriter() {
    // Use the session settings that `lakekey writer-config` prints.
    SQLConf.get().setConfString("spark.sql.avro.datetimeRebaseModeInRead", "CORRECTED");
    SQLConf.get().setConfString("spark.sql.avro.datetimeRebaseModeInWrite", "CORRECTED");
  }

  @Override
  public Driver.Keys open(TypedProperties given, Schema schema) throws Exception {
    Map<String, String> parameters = new HashMap<>();
    given.forEach((name, value) -> parameters.put((String) name, (String) value));
    TypedProperties options = new TypedProperties();
    options.putAll(JavaConverters.mapAsJavaMap(HoodieWriterUtils.parametersWithWriteDefaults(toScala(parameters))));
    boolean byRows = options.getString(Driver.WRITE + "operation").equalsIgnoreCase("bulk_insert")
        && options.getBoolean(Driver.WRITE + "row.writer.enable");
    if (byRows) {
      options.put(CLASS, HoodieSparkKeyGeneratorFactory.convertToSparkKeyGenerator(options.getString(CLASS)));
    }
    BaseKeyGenerator generator = generator(options);
    if (generator instanceof SimpleAvroKeyGenerator) {
      Driver.requireSingleFields(options);
    }
    List<List<String>> named = named(generator);
    Job whole = new Job(options, byRows, schema, schema, named);
    Job narrow = new Job(options, byRows, schema, pruned(schema, named), named);
    return (record, answer) -> {
      var datum = new ByteArrayOutputStream();
      new GenericDatumWriter<>(schema).write(record, EncoderFactory.get().directBinaryEncoder(datum, null));
      HoodieKey key = Driver.orNull(() -> whole.key(datum.toByteArray(), answer));
      if (key != null) {
        return key;
      }
      // Another column failed. lakekey must hold such a record back but still report its keys, so
      // ask Spark about the key columns alone.
      answer.put("other_column_fails", true);
      return narrow.key(datum.toByteArray(), answer);
    };
  }

  private static BaseKeyGenerator generator(TypedProperties options) throws Exception {
    return (BaseKeyGenerator) HoodieSparkKeyGeneratorFactory.createKeyGenerator(options);
  }

  private static scala.collection.immutable.Map<String, String> toScala(Map<String, String> map) {
    return JavaConverters.mapAsScalaMap(map).toMap(Predef.$conforms());
  }

  /** Returns the path to each field that the generator reads. */
  private static List<List<String>> named(BaseKeyGenerator generator) {
    List<String> names = new ArrayList<>(generator.getRecordKeyFieldNames());
    boolean typed = generator.getClass().getSimpleName().startsWith("Custom");
    generator.getPartitionPathFields().forEach(name -> names.add(typed ? name.replaceFirst(":.*", "") : name));
    return names.stream().map(name -> List.of(name.split("\\."))).toList();
  }

  /** Prunes the type to the fields on the paths. Returns null if it has none of them. */
  private static Schema pruned(Schema type, List<List<String>> paths) {
    if (paths.contains(List.of())) {
      return type;
    }
    if (type.isUnion()) {
      List<Schema> branches = new ArrayList<>();
      for (Schema branch : type.getTypes()) {
        branches.add(branch.getType() == Schema.Type.RECORD ? pruned(branch, paths) : branch);
      }
      boolean leads = branches.stream().anyMatch(branch -> branch.getType() == Schema.Type.RECORD);
      return leads ? Schema.createUnion(branches) : null;
    }
    if (type.getType() != Schema.Type.RECORD) {
      return null;
    }
    List<Schema.Field> fields = new ArrayList<>();
    for (Schema.Field field : type.getFields()) {
      List<List<String>> rests = paths.stream()
          .filter(path -> path.get(0).equals(field.name())).map(path -> path.subList(1, path.size())).toList();
      Schema kept = rests.isEmpty() ? null : pruned(field.schema(), rests);
      if (kept != null) {
        fields.add(new Schema.Field(field.name(), kept));
      }
    }
    // Hudi cannot convert a struct that has no fields.
    fields.add(new Schema.Field("padding", Schema.create(Schema.Type.INT), null, 0));
    return Schema.createRecord(type.getName(), null, type.getNamespace(), false, fields);
  }

  /** Outside its bundle, Hudi has classes with the names of spark-avro's. This keeps them apart. */
  private static final class SparkAvro extends URLClassLoader {
    SparkAvro() {
      super(new URL[] {AvroDataToCatalyst.class.getProtectionDomain().getCodeSource().getLocation()});
    }

    @Override
    protected Class<?> loadClass(String name, boolean resolve) throws ClassNotFoundException {
      if (findResource(name.replace('.', '/') + ".class") == null) {
        return super.loadClass(name, resolve);
      }
      Class<?> loaded = findLoadedClass(name);
      return loaded == null ? findClass(name) : loaded;
    }
  }

  /** A write of one DataFrame. Its generator keeps the first schema that it sees. */
  private static final class Job {
    private final boolean byRows;
    private final boolean printsInstants;
    private final List<List<String>> named;
    private final BaseKeyGenerator generator;
    private final Expression fromAvro;
    private Object tableSchema;
    private Function1<InternalRow, GenericRecord> toAvro;

    Job(TypedProperties options, boolean byRows, Schema written, Schema read, List<List<String>> named)
        throws Exception {
      this.byRows = byRows;
      printsInstants = Boolean.parseBoolean(options.getProperty(Driver.WRITE + "keygenerator.consistent.logical.timestamp.enabled"));
      this.named = named;
      generator = generator(options);
      var reading = toScala(read == written ? Map.of() : Map.of("avroSchema", read.toString()));
      fromAvro = (Expression) SPARK_AVRO.loadClass(AvroDataToCatalyst.class.getName()).getConstructors()[0]
          .newInstance(new BoundReference(0, DataTypes.BinaryType, false), written.toString(), reading);
    }

    InternalRow decode(byte[] datum) {
      return (InternalRow) fromAvro.eval(new GenericInternalRow(new Object[] {datum}));
    }

    HoodieKey key(byte[] datum, ObjectNode answer) throws Exception {
      StructType type = (StructType) fromAvro.dataType();
      InternalRow row = decode(datum);
      tableSchema = tableSchema == null ? tableSchema(type) : tableSchema;
      HoodieKey key;
      if (byRows) {
        List<UTF8String> texts = texts(row, type);
        if (!texts.equals(texts(decode(datum), type))) {
          answer.put("error", "differs each time");
        } else if (!texts.stream().allMatch(text -> UTF8String.fromString(text.toString()).equals(text))) {
          answer.put("error", "not UTF-8");
        }
        // The Custom generator takes its key from an Avro record.
        int inAvro = generator.getClass().getSimpleName().startsWith("Custom") ? generator.getRecordKeyFieldNames().size() : 0;
        if (named.stream().skip(inAvro).map(path -> Cell.at(row, type, path)).anyMatch(Cell::isOld)) {
          answer.put("error", "older calendar");
        }
        key = new HoodieKey(texts.get(0).toString(), texts.get(1).toString());
      } else {
        toAvro = toAvro == null ? converter(type, tableSchema) : toAvro;
        GenericRecord record = toAvro.apply(row);
        key = new HoodieKey(generator.getRecordKey(record), generator.getPartitionPath(record));
      }
      if (printsInstants && named.stream().map(path -> Cell.at(row, type, path)).anyMatch(Cell::isOldInstant)) {
        answer.put("error", "older calendar");
      }
      if (named.stream().anyMatch(path -> Cell.at(decode(datum), type, path).isStruct())) {
        answer.put("error", "text of a struct");
      }
      return key;
    }

    private List<UTF8String> texts(InternalRow row, StructType type) {
      var spark = (BuiltinKeyGenerator) generator;
      return List.of(spark.getRecordKey(row, type).copy(), spark.getPartitionPath(row, type).copy());
    }
  }

  /** A value in one of Spark's rows. */
  private record Cell(Object value, DataType type) {
    static Cell at(Object value, DataType type, List<String> path) {
      if (path.isEmpty()) {
        return new Cell(value, type);
      }
      int at = type instanceof StructType struct ? List.of(struct.fieldNames()).indexOf(path.get(0)) : -1;
      if (value == null || at < 0) {
        return new Cell(null, null);
      }
      DataType inner = ((StructType) type).fields()[at].dataType();
      InternalRow row = (InternalRow) value;
      return at(row.isNullAt(at) ? null : row.get(at, inner), inner, path.subList(1, path.size()));
    }

    boolean isStruct() {
      return value != null && type instanceof StructType;
    }

    /**
     * Whether this date or time is so early that lakekey does not reproduce the JDK's text for it.
     */
    boolean isOld() {
      return value instanceof Integer day && DataTypes.DateType.equals(type) && day < FIRST_DAY || isOldInstant();
    }

    boolean isOldInstant() {
      return value instanceof Long micros && DataTypes.TimestampType.equals(type) && micros < FIRST_MICROS;
    }
  }

  /**
   * Every write operation builds this schema. Reflection is needed since Hudi 1.2 has its own
   * schema class.
   */
  private static Object tableSchema(StructType type) throws Exception {
    Method convert = method("AvroConversionUtils", TO_AVRO).getParameterTypes()[1] == Schema.class
        ? method("AvroConversionUtils", "convertStructTypeToAvroSchema")
        : method("HoodieSchemaConversionUtils", "convertStructTypeToHoodieSchema");
    return convert.invoke(null, type, "row", "hoodie");
  }

  @SuppressWarnings("unchecked")
  private static Function1<InternalRow, GenericRecord> converter(StructType type, Object schema) throws Exception {
    return (Function1<InternalRow, GenericRecord>) method("AvroConversionUtils", TO_AVRO).invoke(null, type, schema, false);
  }

  private static Method method(String owner, String name) throws Exception {
    for (Method method : Class.forName("org.apache.hudi." + owner).getMethods()) {
      if (method.getName().equals(name) && method.getParameterCount() == 3) {
        return method;
      }
    }
    throw new NoSuchMethodException(name);
  }
}
