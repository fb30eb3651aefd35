import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import com.fasterxml.jackson.databind.node.ArrayNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import org.apache.avro.AvroRuntimeException;
import org.apache.avro.Schema;
import org.apache.avro.generic.GenericDatumReader;
import org.apache.avro.generic.GenericDatumWriter;
import org.apache.avro.io.DecoderFactory;
import org.apache.avro.io.EncoderFactory;

/**
 * Adds to each case on standard input its data, decoded with the reader schema and encoded again.
 */
public final class Resolve {
  public static void main(String[] args) throws IOException {
    var json = new ObjectMapper();
    var questions = json.readerFor(ObjectNode.class).<ObjectNode>readValues(System.in);
    while (questions.hasNext()) {
      ObjectNode question = questions.next();
      Schema writer = new Schema.Parser().parse(question.get("writer").asText());
      Schema reader = new Schema.Parser().parse(question.get("reader").asText());
      ArrayNode answers = question.putArray("expect");
      for (JsonNode datum : question.get("data")) {
        answers.add(resolve(writer, reader, datum.binaryValue()));
      }
      System.out.println(json.writeValueAsString(question));
    }
  }

  /** Returns null if Avro throws. */
  private static byte[] resolve(Schema writer, Schema reader, byte[] datum) throws IOException {
    Object value;
    try {
      var decoder = DecoderFactory.get().binaryDecoder(datum, null);
      value = new GenericDatumReader<>(writer, reader).read(null, decoder);
    } catch (AvroRuntimeException mismatch) {
      return null;
    }
    var out = new ByteArrayOutputStream();
    new GenericDatumWriter<>(reader).write(value, EncoderFactory.get().directBinaryEncoder(out, null));
    return out.toByteArray();
  }
}
