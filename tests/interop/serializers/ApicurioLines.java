import io.apicurio.registry.utils.converter.AvroConverter;
import java.util.List;
import java.util.Map;
import org.apache.kafka.common.header.Headers;
import org.apache.kafka.connect.data.Schema;
import org.apache.kafka.connect.data.SchemaBuilder;
import org.apache.kafka.connect.data.Struct;

/** Apicurio's converter for Kafka Connect, as Debezium uses it. */
public final class ApicurioLines extends Lines {
  private final AvroConverter<Object> converter = new AvroConverter<>();

  public static void main(String[] args) throws Exception {
    new ApicurioLines().run(args);
  }

  @Override
  void configure(Map<String, Object> settings) {
    converter.configure(settings, false);
  }

  @Override
  byte[] write(String topic, Headers headers, int version, long id, String country, long time) {
    Schema address = SchemaBuilder.struct().name("shop.Address").field("city", Schema.STRING_SCHEMA).build();
    // The topic name in the doc makes each test's schema unique. The leading null field makes the
    // datum start with a zero byte.
    SchemaBuilder order = SchemaBuilder.struct().name("shop.Order").doc(topic)
        .field("note", Schema.OPTIONAL_STRING_SCHEMA).field("address", address)
        .field("id", Schema.INT64_SCHEMA).field("country", Schema.STRING_SCHEMA)
        .field("created_at", Schema.INT64_SCHEMA);
    Schema schema = (version == 1 ? order : order.field("channel", Schema.OPTIONAL_STRING_SCHEMA)).build();
    Struct row = new Struct(schema).put("address", new Struct(address).put("city", "Pune"))
        .put("id", id).put("country", country).put("created_at", time);
    return converter.fromConnectData(topic, headers, schema, row);
  }

  @Override
  List<Object> read(String topic, Headers headers, byte[] value) {
    Struct row = (Struct) converter.toConnectData(topic, headers, value).value();
    return List.of(row.get("lake_key"), row.get("lake_path"), row.get("id"));
  }
}
