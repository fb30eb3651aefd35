import java.util.Locale;
import org.apache.avro.Schema;
import org.apache.hudi.common.config.TypedProperties;
import org.apache.hudi.common.util.Option;
import org.apache.hudi.keygen.KeyGenUtils;
import org.apache.hudi.keygen.KeyGenerator;
import org.apache.hudi.keygen.SimpleAvroKeyGenerator;
import org.apache.hudi.keygen.factory.HoodieAvroKeyGeneratorFactory;

/** Passes each record unchanged to Hudi's Avro key generators. */
final class AvroWriter implements Driver.Writer {
  private static final String WRITE = Driver.WRITE;

  /** Spark's factory needs Spark, so its inference and its one extra check are applied here. */
  @Override
  public Driver.Keys open(TypedProperties options, Schema schema) throws Exception {
    String key = options.getString(WRITE + "recordkey.field");
    String path = options.getString(WRITE + "partitionpath.field", "");
    if (options.getString(WRITE + "keygenerator.class", "").isEmpty()) {
      String type = options.getString(WRITE + "keygenerator.type", "");
      type = type.isEmpty() ? KeyGenUtils.inferKeyGeneratorType(Option.of(key), path).name() : type;
      options.put(WRITE + "keygenerator.type", type.toUpperCase(Locale.ROOT));
    }
    KeyGenerator generator = HoodieAvroKeyGeneratorFactory.createKeyGenerator(options);
    if (generator instanceof SimpleAvroKeyGenerator) {
      Driver.requireSingleFields(options);
    }
    return (record, answer) -> generator.getKey(record);
  }
}
