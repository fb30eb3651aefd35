import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.databind.ObjectMapper;
import com.fasterxml.jackson.databind.node.ArrayNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import java.io.BufferedReader;
import java.io.ByteArrayInputStream;
import java.io.InputStreamReader;
import java.lang.management.ManagementFactory;
import java.util.TimeZone;
import java.util.concurrent.Callable;
import java.util.function.IntSupplier;
import org.apache.avro.Schema;
import org.apache.avro.file.DataFileStream;
import org.apache.avro.generic.GenericDatumReader;
import org.apache.avro.generic.GenericRecord;
import org.apache.hudi.common.config.TypedProperties;
import org.apache.hudi.common.model.HoodieKey;
import org.apache.hudi.config.HoodieIndexConfig;
import org.apache.hudi.index.bucket.BucketIdentifier;
import org.joda.time.DateTimeZone;

/**
 * Adds Hudi's answers to the cases on standard input (tests/hudi/data/README.md has the format).
 * The first argument is the class of the {@link Writer}. With "zones" after it, this lists the clock
 * changes that Joda-Time knows instead.
 */
public final class Driver {
  private static final ObjectMapper JSON = new ObjectMapper();
  static final String WRITE = "hoodie.datasource.write.";

  /** How one writer gets from an Avro record to Hudi's key generator. */
  interface Writer {
    /** Throws if the writer refuses the options. */
    Keys open(TypedProperties options, Schema schema) throws Exception;
  }

  interface Keys {
    /** Throws if the writer would. It may add a note to {@code answer}. */
    HoodieKey of(GenericRecord record, ObjectNode answer) throws Exception;
  }

  public static void main(String[] args) throws Exception {
    if (Runtime.version().feature() != 17) {
      System.err.println("error: the check needs JDK 17, whose text for floats lakekey follows");
      System.exit(2);
    }
    if (args.length > 1) {
      print(clockChanges());
      return;
    }
    Writer writer = (Writer) Class.forName(args[0]).getDeclaredConstructor().newInstance();
    Watchdog watchdog = new Watchdog();
    BufferedReader lines = new BufferedReader(new InputStreamReader(System.in, UTF_8));
    for (String line = lines.readLine(); line != null; line = lines.readLine()) {
      ObjectNode question = (ObjectNode) JSON.readTree(line);
      answer(question, writer, watchdog);
      print(question);
    }
  }

  private static void print(ObjectNode node) throws Exception {
    System.out.write((JSON.writeValueAsString(node) + "\n").getBytes(UTF_8));
    System.out.flush();
  }

  /** For each zone, its changes up to 2130: the instant, and the offsets before and after. */
  private static ObjectNode clockChanges() {
    ObjectNode zones = JSON.createObjectNode();
    for (String id : DateTimeZone.getAvailableIDs()) {
      DateTimeZone zone = DateTimeZone.forID(id);
      ObjectNode entry = zones.putObject(id).put("canonical", zone.getID());
      long at = -6_000_000_000_000L;
      ArrayNode changes = entry.put("first", zone.getOffset(at)).putArray("changes");
      while (at < 5_050_000_000_000L && zone.nextTransition(at) > at) {
        at = zone.nextTransition(at);
        changes.addArray().add(at).add(zone.getOffset(at - 1)).add(zone.getOffset(at));
      }
    }
    return zones;
  }

  private static void answer(ObjectNode question, Writer writer, Watchdog watchdog) throws Exception {
    TimeZone.setDefault(TimeZone.getTimeZone(question.get("jvm_timezone").asText()));
    DateTimeZone.setDefault(DateTimeZone.forTimeZone(TimeZone.getDefault()));
    TypedProperties options = new TypedProperties();
    question.get("options").fields()
        .forEachRemaining(option -> options.put(option.getKey(), option.getValue().asText()));

    var file = new ByteArrayInputStream(question.get("avro").binaryValue());
    var records = new DataFileStream<GenericRecord>(file, new GenericDatumReader<>());
    Callable<Keys> open = () -> writer.open(options, records.getSchema());
    Keys keys = orNull(open);
    boolean bucketed = options.getString("hoodie.index.type", "").equals("BUCKET");
    Buckets buckets = bucketed ? orNull(() -> new Buckets(options)) : null;
    if (keys == null || bucketed && buckets == null) {
      question.put("expect_config_error", true);
      return;
    }
    // A generator prints logical timestamps in the zone of the last string that it parsed.
    boolean remembers = options.containsKey(WRITE + "keygenerator.consistent.logical.timestamp.enabled")
        && (options.containsValue("DATE_STRING") || options.containsValue("MIXED"));
    ArrayNode answers = question.putArray("expect");
    for (GenericRecord record : records) {
      ObjectNode answer = answers.addObject();
      HoodieKey key = orNull(() -> (remembers ? open.call() : keys).of(record, answer));
      if (key == null) {
        answer.removeAll().put("error", "throws");
        continue;
      }
      if (answer.has("error")) {
        continue;
      }
      answer.put("record_key", key.getRecordKey()).put("partition_path", key.getPartitionPath());
      if (bucketed) {
        int count = buckets.countIn(key.getPartitionPath());
        int bucket = watchdog.run(() -> BucketIdentifier.getBucketId(key.getRecordKey(), buckets.fields, count));
        if (bucket == Watchdog.HUNG) {
          answer.removeAll().put("error", "hang");
        } else {
          answer.put("bucket", bucket);
        }
      }
    }
  }

  /**
   * Spark's Simple and TimestampBased classes take one field each, and lakekey requires that of
   * every writer.
   */
  static void requireSingleFields(TypedProperties options) {
    String path = options.getString(WRITE + "partitionpath.field", "");
    if (path.isEmpty() || (path + options.getString(WRITE + "recordkey.field")).contains(",")) {
      throw new IllegalArgumentException("not one key field and one partition field");
    }
  }

  /** Returns null if Hudi throws. A class that fails to load is a harness bug, and ends the run. */
  static <T> T orNull(Callable<T> call) {
    try {
      return call.call();
    } catch (Exception thrown) {
      for (Throwable cause = thrown; cause != null; cause = cause.getCause()) {
        if (cause instanceof LinkageError missing) {
          throw missing;
        }
        if (cause instanceof ClassNotFoundException || cause instanceof NoSuchMethodException) {
          throw new LinkageError(cause.getMessage(), thrown);
        }
      }
      return null;
    }
  }

  private static final class Buckets {
    private static final String RULES = "org.apache.hudi.index.bucket.partition.RegexRuleEngine";
    final String fields;
    private final int count;
    private Object rules;

    Buckets(TypedProperties options) throws Exception {
      HoodieIndexConfig config = HoodieIndexConfig.newBuilder().fromProperties(options).build();
      fields = config.getString(HoodieIndexConfig.BUCKET_INDEX_HASH_FIELD);
      count = config.getInt(HoodieIndexConfig.BUCKET_INDEX_NUM_BUCKETS);
      String expressions = options.getString("hoodie.bucket.index.partition.expressions", "");
      if (!expressions.isEmpty() && Driver.class.getResource(RULES.replace('.', '/') + ".class") != null) {
        rules = Class.forName(RULES).getConstructor(String.class).newInstance(expressions);
      }
    }

    int countIn(String path) throws Exception {
      if (rules == null) {
        return count;
      }
      int ruled = (int) rules.getClass().getMethod("calculateNumBuckets", String.class).invoke(rules, path);
      return ruled == -1 ? count : ruled;
    }
  }

  /**
   * Stops Hudi's scan of a key, which can spin for ever. The scan runs on the calling thread, so
   * one that ends costs nothing extra. It takes microseconds, and is given over a millisecond of CPU.
   */
  private static final class Watchdog extends Thread {
    static final int HUNG = -1;
    private static final long LIMIT_NANOS = 700_000;
    private final Thread watched = Thread.currentThread();
    private IntSupplier running;
    private long firstSeenAt;

    Watchdog() {
      // Loading classes must not count against the limit.
      BucketIdentifier.getBucketId("a:1,b:2", "a", 2);
      setDaemon(true);
      start();
    }

    int run(IntSupplier scan) {
      // Try twice, so that one slow page fault is not mistaken for a hang.
      for (int attempt = 0; attempt < 2; attempt++) {
        try {
          watch(scan);
          int result = scan.getAsInt();
          watch(null);
          return result;
        } catch (ThreadDeath stopped) {
          watch(null);
        }
      }
      return HUNG;
    }

    private synchronized void watch(IntSupplier scan) {
      running = scan;
      firstSeenAt = 0;
    }

    @Override
    @SuppressWarnings("deprecation")
    public synchronized void run() {
      while (true) {
        try {
          wait(running == null ? 4 : 1);
        } catch (InterruptedException e) {
          return;
        }
        if (running != null) {
          long used = ManagementFactory.getThreadMXBean().getThreadCpuTime(watched.getId());
          if (firstSeenAt == 0) {
            firstSeenAt = used;
          } else if (used - firstSeenAt > LIMIT_NANOS) {
            // The JVM sometimes loses a request to stop a thread, so repeat it after a pause.
            firstSeenAt = used + 60 * LIMIT_NANOS;
            watched.stop();
          }
        }
      }
    }
  }
}
