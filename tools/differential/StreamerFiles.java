import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.databind.ObjectMapper;
import com.fasterxml.jackson.databind.node.ObjectNode;
import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.io.StringReader;
import java.util.TreeMap;
import org.apache.hudi.common.config.DFSPropertiesConfiguration;

/** Adds to each file on standard input the options that Hudi Streamer's reader finds in it. */
public final class StreamerFiles {
  public static void main(String[] args) throws Exception {
    ObjectMapper json = new ObjectMapper();
    BufferedReader lines = new BufferedReader(new InputStreamReader(System.in, UTF_8));
    for (String line = lines.readLine(); line != null; line = lines.readLine()) {
      ObjectNode question = (ObjectNode) json.readTree(line);
      DFSPropertiesConfiguration reader = new DFSPropertiesConfiguration();
      reader.addPropsFromStream(new BufferedReader(new StringReader(question.get("file").asText())), null);
      question.set("expect", json.valueToTree(new TreeMap<>(reader.getProps())));
      System.out.write((json.writeValueAsString(question) + "\n").getBytes(UTF_8));
    }
    System.out.flush();
  }
}
