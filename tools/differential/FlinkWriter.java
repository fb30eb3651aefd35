import java.lang.reflect.Method;
import java.util.HashMap;
import java.util.Map;
import org.apache.avro.Schema;
import org.apache.avro.generic.GenericData;
import org.apache.avro.generic.GenericRecord;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.table.api.TableSchema;
import org.apache.flink.table.catalog.CatalogTable;
import org.apache.flink.table.catalog.CatalogTableImpl;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.types.DataType;
import org.apache.flink.table.types.logical.RowType;
import org.apache.hudi.common.config.TypedProperties;
import org.apache.hudi.configuration.FlinkOptions;
import org.apache.hudi.configuration.OptionsResolver;
import org.apache.hudi.keygen.KeyGenerator;
import org.apache.hudi.keygen.factory.HoodieAvroKeyGeneratorFactory;
import org.apache.hudi.sink.bulk.RowDataKeyGen;
import org.apache.hudi.table.HoodieTableFactory;
import org.apache.hudi.util.AvroSchemaConverter;
import org.apache.hudi.util.AvroToRowDataConverters;
import org.apache.hudi.util.RowDataToAvroConverters;
import org.apache.hudi.util.StreamerUtil;

/** Hudi 0.13.0's Flink sink, for a table whose columns have the record's types. It needs no cluster. */
@SuppressWarnings("deprecation")
final class FlinkWriter implements Driver.Writer {
  @Override
  public Driver.Keys open(TypedProperties given, Schema schema) throws Exception {
    DataType columns = AvroSchemaConverter.convertToDataType(schema);
    RowType type = (RowType) columns.getLogicalType();
    Map<String, String> options = new HashMap<>();
    given.forEach((name, value) -> options.put((String) name, (String) value));
    Configuration conf = FlinkOptions.fromMap(options);

    // Let Flink's table factory choose the generator.
    TableSchema table = TableSchema.builder()
        .fields(type.getFieldNames().toArray(String[]::new), columns.getChildren().toArray(DataType[]::new)).build();
    Method choose = HoodieTableFactory.class.getDeclaredMethod("setupHoodieKeyOptions", Configuration.class, CatalogTable.class);
    choose.setAccessible(true);
    choose.invoke(null, conf, new CatalogTableImpl(table, options, null));

    var toRow = AvroToRowDataConverters.createRowConverter(type);
    if (conf.get(FlinkOptions.OPERATION).equalsIgnoreCase("bulk_insert") || OptionsResolver.isAppendMode(conf)) {
      RowDataKeyGen generator = RowDataKeyGen.instance(conf, type);
      return (record, answer) -> {
        GenericRecord copy = GenericData.get().deepCopy(schema, record);
        var key = generator.getHoodieKey((RowData) toRow.convert(record));
        if (!key.equals(generator.getHoodieKey((RowData) toRow.convert(copy)))) {
          answer.put("error", "differs each time");
        }
        return key;
      };
    }
    Schema written = AvroSchemaConverter.convertToSchema(type);
    var toAvro = RowDataToAvroConverters.createConverter(type);
    KeyGenerator generator = HoodieAvroKeyGeneratorFactory.createKeyGenerator(StreamerUtil.flinkConf2TypedProperties(conf));
    return (record, answer) -> generator.getKey((GenericRecord) toAvro.convert(written, toRow.convert(record)));
  }
}
