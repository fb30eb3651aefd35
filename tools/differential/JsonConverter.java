import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import com.fasterxml.jackson.databind.node.ArrayNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.lang.reflect.Method;
import java.util.Arrays;
import org.apache.avro.Schema;
import org.apache.avro.generic.GenericRecord;
import org.apache.hudi.avro.HoodieAvroUtils;
import org.apache.hudi.avro.MercifulJsonConverter;
import org.apache.hudi.common.config.TypedProperties;
import org.apache.hudi.common.model.HoodieKey;

/** Converts JSON as Hudi Streamer does, and adds Hudi's keys to the cases on standard input. */
public final class JsonConverter {
  private static final ObjectMapper JSON = new ObjectMapper();

  public static void main(String[] args) throws Exception {
    Method convert = Arrays.stream(MercifulJsonConverter.class.getMethods())
        .filter(method -> method.getName().equals("convert")).findFirst().orElseThrow();
    BufferedReader lines = new BufferedReader(new InputStreamReader(System.in, UTF_8));
    for (String line = lines.readLine(); line != null; line = lines.readLine()) {
      ObjectNode question = (ObjectNode) JSON.readTree(line);
      TypedProperties options = new TypedProperties();
      question.get("options").fields()
          .forEachRemaining(option -> options.put(option.getKey(), option.getValue().asText()));
      Schema schema = new Schema.Parser().parse(question.get("schema").toString());
      // From 1.2 on the converter takes a schema class of Hudi's own.
      Class<?> taken = convert.getParameterTypes()[1];
      Object given = taken == Schema.class ? schema : taken.getMethod("fromAvroSchema", Schema.class).invoke(null, schema);
      Driver.Keys keys = new AvroWriter().open(options, schema);
      MercifulJsonConverter converter = new MercifulJsonConverter();
      ArrayNode answers = question.putArray("expect");
      for (JsonNode text : question.get("json")) {
        ObjectNode answer = answers.addObject();
        GenericRecord record = (GenericRecord) Driver.orNull(() -> convert.invoke(converter, text.asText(), given));
        HoodieKey key = record == null ? null : Driver.orNull(() -> keys.of(record, answer));
        if (key == null) {
          answer.put("error", "throws");
          continue;
        }
        answer.put("record_key", key.getRecordKey()).put("partition_path", key.getPartitionPath());
        if (Driver.orNull(() -> HoodieAvroUtils.avroToBytes(record)) == null) {
          answer.put("other_column_fails", true);
        }
      }
      System.out.write((JSON.writeValueAsString(question) + "\n").getBytes(UTF_8));
      System.out.flush();
    }
  }
}
