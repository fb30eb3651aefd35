import com.fasterxml.jackson.databind.ObjectMapper;
import java.io.DataInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.net.URL;
import java.util.HashMap;
import java.util.Map;
import java.util.Set;
import org.apache.avro.Schema;
import org.apache.avro.generic.GenericRecord;
import org.apache.flink.api.common.serialization.DeserializationSchema;
import org.apache.flink.configuration.ConfigOption;
import org.apache.flink.configuration.ConfigOptions;
import org.apache.flink.configuration.ReadableConfig;
import org.apache.flink.formats.avro.AvroRowDataDeserializationSchema;
import org.apache.flink.formats.avro.AvroToRowDataConverters;
import org.apache.flink.formats.avro.RegistryAvroDeserializationSchema;
import org.apache.flink.formats.avro.SchemaCoder;
import org.apache.flink.formats.avro.typeutils.AvroSchemaConverter;
import org.apache.flink.table.connector.ChangelogMode;
import org.apache.flink.table.connector.format.DecodingFormat;
import org.apache.flink.table.connector.source.DynamicTableSource;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.factories.DeserializationFormatFactory;
import org.apache.flink.table.factories.DynamicTableFactory;
import org.apache.flink.table.types.DataType;
import org.apache.flink.table.types.logical.RowType;

/**
 * Replaces Flink's avro-confluent format, which needs jars that are not on Maven Central. Flink's
 * own classes decode the rows, and this class only fetches the schema.
 */
public final class RegistryFormat implements DeserializationFormatFactory {
  private static final ConfigOption<String> URL_OPTION = ConfigOptions.key("url").stringType().noDefaultValue();

  @Override
  public String factoryIdentifier() {
    return "avro-registry";
  }

  @Override
  public Set<ConfigOption<?>> requiredOptions() {
    return Set.of(URL_OPTION);
  }

  @Override
  public Set<ConfigOption<?>> optionalOptions() {
    return Set.of();
  }

  @Override
  public DecodingFormat<DeserializationSchema<RowData>> createDecodingFormat(
      DynamicTableFactory.Context table, ReadableConfig options) {
    SchemaCoder.SchemaCoderProvider coders = coders(options.get(URL_OPTION));
    return new DecodingFormat<>() {
      @Override
      public DeserializationSchema<RowData> createRuntimeDecoder(DynamicTableSource.Context source, DataType type) {
        RowType row = (RowType) type.getLogicalType();
        return new AvroRowDataDeserializationSchema(
            new RegistryAvroDeserializationSchema<>(GenericRecord.class, AvroSchemaConverter.convertToSchema(row), coders),
            AvroToRowDataConverters.createRowConverter(row),
            source.createTypeInformation(type));
      }

      @Override
      public ChangelogMode getChangelogMode() {
        return ChangelogMode.insertOnly();
      }
    };
  }

  private static SchemaCoder.SchemaCoderProvider coders(String registry) {
    return () -> new Coder(registry, new HashMap<>());
  }

  /** Reads Confluent's prefix: a zero byte, and the id of the writer's schema. */
  private record Coder(String registry, Map<Integer, Schema> known) implements SchemaCoder {
    @Override
    public Schema readSchema(InputStream in) throws IOException {
      DataInputStream prefix = new DataInputStream(in);
      if (prefix.readByte() != 0) {
        throw new IOException("the value is not in Confluent's framing");
      }
      int id = prefix.readInt();
      if (!known.containsKey(id)) {
        String text = new ObjectMapper().readTree(new URL(registry + "/schemas/ids/" + id)).get("schema").asText();
        known.put(id, new Schema.Parser().parse(text));
      }
      return known.get(id);
    }

    @Override
    public void writeSchema(Schema schema, OutputStream out) {
      throw new UnsupportedOperationException("this format only reads");
    }
  }
}
