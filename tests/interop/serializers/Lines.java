import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.util.HashMap;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;
import org.apache.kafka.common.header.Headers;
import org.apache.kafka.common.header.internals.RecordHeaders;

/**
 * Runs a vendor's serializer on standard input: TOPIC SETTING=VALUE...
 *
 * <p>"write VERSION ID COUNTRY TIME" gives a message, as "VALUE HEADER=VALUE..." in hexadecimal.
 * "read MESSAGE" gives the key and the path in a keyed row.
 */
abstract class Lines {
  abstract void configure(Map<String, Object> settings);

  abstract byte[] write(String topic, Headers headers, int version, long id, String country, long time);

  abstract List<Object> read(String topic, Headers headers, byte[] value);

  void run(String[] args) throws Exception {
    Map<String, Object> settings = new HashMap<>();
    for (String setting : List.of(args).subList(1, args.length)) {
      settings.put(setting.split("=")[0], setting.split("=")[1]);
    }
    configure(settings);
    HexFormat hex = HexFormat.of();
    for (String line : new BufferedReader(new InputStreamReader(System.in)).lines().toList()) {
      List<String> words = List.of(line.split(" "));
      Headers headers = new RecordHeaders();
      StringBuilder answer = new StringBuilder("> ");
      if (words.get(0).equals("write")) {
        int version = Integer.parseInt(words.get(1));
        long id = Long.parseLong(words.get(2));
        answer.append(hex.formatHex(write(args[0], headers, version, id, words.get(3), Long.parseLong(words.get(4)))));
        headers.forEach(header -> answer.append(" " + header.key() + "=" + hex.formatHex(header.value())));
      } else {
        for (String header : words.subList(2, words.size())) {
          headers.add(header.split("=")[0], hex.parseHex(header.split("=")[1]));
        }
        read(args[0], headers, hex.parseHex(words.get(1))).forEach(field -> answer.append(field + " "));
      }
      System.out.println(answer);
    }
    System.exit(0);
  }
}
