import static java.nio.charset.StandardCharsets.UTF_8;

import java.net.URI;
import java.net.URLDecoder;
import java.net.URLEncoder;
import java.security.GeneralSecurityException;
import java.security.MessageDigest;
import java.time.Instant;
import java.time.format.DateTimeFormatter;
import java.util.Base64;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.stream.Collectors;
import javax.crypto.Mac;
import javax.crypto.spec.SecretKeySpec;
import javax.security.auth.callback.Callback;
import javax.security.auth.login.AppConfigurationEntry;
import org.apache.kafka.common.security.auth.AuthenticateCallbackHandler;
import org.apache.kafka.common.security.oauthbearer.OAuthBearerToken;
import org.apache.kafka.common.security.oauthbearer.OAuthBearerValidatorCallback;

/**
 * Mocks MSK's validation of an IAM token, following AWS's description of Signature Version 4.
 *
 * <p>A session token of the form "MILLISECONDS;anything" says when its credentials expire.
 */
public final class IamValidator implements AuthenticateCallbackHandler {
  private static final String SECRET = System.getProperty("iam.secret");
  private static final String REGION = System.getProperty("iam.region");
  private static final DateTimeFormatter TIME = DateTimeFormatter.ofPattern("yyyyMMdd'T'HHmmssX");

  private record Login(String value, String principalName, Long startTimeMs, long lifetimeMs)
      implements OAuthBearerToken {
    @Override
    public Set<String> scope() {
      return Set.of();
    }
  }

  @Override
  public void handle(Callback[] callbacks) {
    if (callbacks[0] instanceof OAuthBearerValidatorCallback callback) {
      try {
        Login login = verify(callback.tokenValue());
        System.out.println("IAM accepted " + login.principalName() + " until " + login.lifetimeMs());
        callback.token(login);
      } catch (GeneralSecurityException | RuntimeException refusal) {
        System.out.println("IAM refused: " + refusal.getMessage());
        callback.error("invalid_token", null, null);
      }
    }
  }

  private static Login verify(String token) throws GeneralSecurityException {
    URI url = URI.create(new String(Base64.getUrlDecoder().decode(token), UTF_8));
    Map<String, String> signed = new TreeMap<>();
    for (String parameter : url.getRawQuery().split("&")) {
      String[] sides = parameter.split("=", 2);
      signed.put(sides[0], URLDecoder.decode(sides[1], UTF_8));
    }
    String signature = signed.remove("X-Amz-Signature");
    signed.remove("User-Agent");
    String time = signed.get("X-Amz-Date");
    String key = signed.get("X-Amz-Credential").split("/")[0];
    require(!token.contains("=") && "kafka-cluster:Connect".equals(signed.get("Action")), key + " form");
    require(signature(signed, time).equals(signature), key + " signature");

    long start = TIME.parse(time, Instant::from).toEpochMilli();
    long end = start + 1000 * Long.parseLong(signed.get("X-Amz-Expires"));
    if (signed.containsKey("X-Amz-Security-Token")) {
      end = Math.min(end, Long.parseLong(signed.get("X-Amz-Security-Token").split(";")[0]));
    }
    require(end > System.currentTimeMillis(), key + " expired");
    return new Login(token, key, start, end);
  }

  private static String signature(Map<String, String> signed, String time) throws GeneralSecurityException {
    String query = signed.entrySet().stream()
        .map(each -> each.getKey() + "=" + URLEncoder.encode(each.getValue(), UTF_8))
        .collect(Collectors.joining("&"));
    String host = "host:kafka." + REGION + ".amazonaws.com\n";
    String request = String.join("\n", "GET", "/", query, host, "host", digest(""));
    List<String> scope = List.of(time.substring(0, 8), REGION, "kafka-cluster", "aws4_request");
    String statement = String.join("\n", "AWS4-HMAC-SHA256", time, String.join("/", scope), digest(request));
    Mac mac = Mac.getInstance("HmacSHA256");
    byte[] key = ("AWS4" + SECRET).getBytes(UTF_8);
    for (String step : List.of(scope.get(0), scope.get(1), scope.get(2), scope.get(3), statement)) {
      mac.init(new SecretKeySpec(key, mac.getAlgorithm()));
      key = mac.doFinal(step.getBytes(UTF_8));
    }
    return HexFormat.of().formatHex(key);
  }

  private static String digest(String text) throws GeneralSecurityException {
    return HexFormat.of().formatHex(MessageDigest.getInstance("SHA-256").digest(text.getBytes(UTF_8)));
  }

  private static void require(boolean holds, String what) throws GeneralSecurityException {
    if (!holds) {
      throw new GeneralSecurityException(what);
    }
  }

  @Override
  public void configure(Map<String, ?> settings, String mechanism, List<AppConfigurationEntry> jaas) {}

  @Override
  public void close() {}
}
