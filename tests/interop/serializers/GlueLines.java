import com.amazonaws.services.schemaregistry.deserializers.GlueSchemaRegistryKafkaDeserializer;
import com.amazonaws.services.schemaregistry.serializers.GlueSchemaRegistryKafkaSerializer;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.apache.avro.SchemaBuilder;
import org.apache.avro.generic.GenericRecord;
import org.apache.avro.generic.GenericRecordBuilder;
import org.apache.kafka.common.header.Headers;

/** AWS's serializer for the Glue Schema Registry. Every other record is compressed. */
public final class GlueLines extends Lines {
  private final Map<String, GlueSchemaRegistryKafkaSerializer> serializers = new HashMap<>();
  private final GlueSchemaRegistryKafkaDeserializer deserializer = new GlueSchemaRegistryKafkaDeserializer();

  public static void main(String[] args) throws Exception {
    new GlueLines().run(args);
  }

  @Override
  void configure(Map<String, Object> settings) {
    settings.putAll(Map.of(
        "dataFormat", "AVRO", "avroRecordType", "GENERIC_RECORD", "schemaAutoRegistrationEnabled", true));
    deserializer.configure(settings, false);
    for (String compression : List.of("NONE", "ZLIB")) {
      settings.put("compression", compression);
      serializers.computeIfAbsent(compression, name -> new GlueSchemaRegistryKafkaSerializer()).configure(settings, false);
    }
  }

  @Override
  byte[] write(String topic, Headers headers, int version, long id, String country, long time) {
    var fields = SchemaBuilder.record("shop.Order").fields()
        .requiredLong("id").requiredString("country").requiredLong("created_at");
    var schema = (version == 1 ? fields : fields.optionalString("channel")).endRecord();
    GenericRecord row = new GenericRecordBuilder(schema).set("id", id).set("country", country).set("created_at", time).build();
    return serializers.get(id % 2 == 0 ? "NONE" : "ZLIB").serialize(topic, headers, row);
  }

  @Override
  List<Object> read(String topic, Headers headers, byte[] value) {
    GenericRecord row = (GenericRecord) deserializer.deserialize(topic, value);
    return List.of(row.get("lake_key"), row.get("lake_path"), row.get("id"));
  }
}
