import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.core.JsonFactory;
import com.fasterxml.jackson.core.JsonParser;
import com.fasterxml.jackson.core.JsonToken;
import com.fasterxml.jackson.databind.ObjectMapper;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.net.URI;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Properties;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicLong;
import org.apache.avro.Schema;
import org.apache.avro.generic.GenericData;
import org.apache.avro.generic.GenericRecord;
import org.apache.avro.io.BinaryDecoder;
import org.apache.avro.io.DatumReader;
import org.apache.avro.io.DecoderFactory;
import org.apache.hudi.common.config.TypedProperties;
import org.apache.hudi.common.model.HoodieKey;
import org.apache.hudi.keygen.CustomAvroKeyGenerator;
import org.apache.kafka.common.serialization.ByteArrayDeserializer;
import org.apache.kafka.common.serialization.ByteArraySerializer;
import org.apache.kafka.common.serialization.Serializer;
import org.apache.kafka.common.utils.Utils;
import org.apache.kafka.streams.KafkaStreams;
import org.apache.kafka.streams.Topology;
import org.apache.kafka.streams.errors.StreamsUncaughtExceptionHandler.StreamThreadExceptionResponse;
import org.apache.kafka.streams.processor.StreamPartitioner;
import org.apache.kafka.streams.processor.api.ContextualProcessor;
import org.apache.kafka.streams.processor.api.Record;

/**
 * lakekey's job done by Kafka Streams and Hudi's own key generator, as someone who cares for speed
 * would write it: values pass through as bytes, Avro's fast reader builds only the four fields that
 * are needed, objects are reused, and batches are large. JSON is read by Jackson's streaming parser,
 * which skips all but those four members.
 *
 * <p>Arguments: broker, group, input, output, record count, the registry's URL or for JSON an
 * .avsc file, Hudi options file, state folder.
 */
public final class StreamsEnricher {
  private static final List<String> FIELDS = List.of("order_id", "tenant", "country", "created_at");
  private static final JsonFactory JSON = new JsonFactory();
  private static final int FRAME_BYTES = 5;

  /** Carries the path's hash to the partitioner. */
  private record Routed(byte[] value, int hash) {}

  public static void main(String[] args) throws Exception {
    var options = new TypedProperties();
    try (var file = Files.newBufferedReader(Path.of(args[6]))) {
      options.load(file);
    }
    var remaining = new AtomicLong(Long.parseLong(args[4]));
    var done = new CompletableFuture<Void>();
    Runnable count = () -> {
      if (remaining.decrementAndGet() == 0) {
        done.complete(null);
      }
    };

    Serializer<Routed> serializer = (topic, routed) -> routed.value();
    @SuppressWarnings("removal") // Deprecated, yet still the one method that must be implemented.
    StreamPartitioner<byte[], Routed> partitioner =
        (topic, key, routed, partitions) -> Optional.of(Set.of(routed.hash() % partitions));
    var topology = new Topology()
        .addSource("in", new ByteArrayDeserializer(), new ByteArrayDeserializer(), args[2])
        .addProcessor("enrich", () -> new Enrich(args[5], options, count), "in")
        .addSink("out", args[3], new ByteArraySerializer(), serializer, partitioner, "enrich");

    var settings = new Properties();
    settings.put("bootstrap.servers", args[0]);
    settings.put("application.id", args[1]);
    settings.put("state.dir", args[7]);
    settings.put("buffered.records.per.partition", "20000");
    settings.put("consumer.max.poll.records", "5000");
    settings.put("consumer.check.crcs", "false"); // librdkafka's default
    settings.put("receive.buffer.bytes", "-1");
    settings.put("send.buffer.bytes", "-1");
    settings.put("producer.acks", "all");
    settings.put("producer.enable.idempotence", "true");
    settings.put("producer.compression.type", "lz4");
    settings.put("producer.linger.ms", "100");
    settings.put("producer.batch.size", "262144");

    // Closing flushes and commits.
    try (var streams = new KafkaStreams(topology, settings)) {
      streams.setUncaughtExceptionHandler(error -> {
        done.completeExceptionally(error);
        return StreamThreadExceptionResponse.SHUTDOWN_CLIENT;
      });
      streams.start();
      done.get();
    }
  }

  private static final class Enrich extends ContextualProcessor<byte[], byte[], byte[], Routed> {
    /** Shared by the tasks, which all run on the one stream thread. */
    private static final Map<Integer, DatumReader<GenericRecord>> READERS = new HashMap<>();

    private final String registry;
    private final CustomAvroKeyGenerator generator;
    private final Runnable count;
    private BinaryDecoder decoder;
    private GenericRecord order;

    Enrich(String registry, TypedProperties options, Runnable count) {
      this.registry = registry;
      this.generator = new CustomAvroKeyGenerator(options);
      this.count = count;
    }

    @Override
    public void process(Record<byte[], byte[]> record) {
      byte[] value = record.value();
      try {
        if (registry.endsWith(".avsc")) {
          readJson(value);
        } else {
          readAvro(value);
        }
      } catch (IOException e) {
        throw new UncheckedIOException(e);
      }
      HoodieKey key = generator.getKey(order);
      byte[] path = key.getPartitionPath().getBytes(UTF_8);
      record.headers()
          .add("_hoodie_record_key", key.getRecordKey().getBytes(UTF_8))
          .add("_hoodie_partition_path", path);
      context().forward(record.withValue(new Routed(value, Utils.toPositive(Utils.murmur2(path)))));
      count.run();
    }

    private void readAvro(byte[] value) throws IOException {
      var reader = READERS.computeIfAbsent(ByteBuffer.wrap(value).getInt(1), this::reader);
      decoder = DecoderFactory.get().binaryDecoder(value, FRAME_BYTES, value.length - FRAME_BYTES, decoder);
      order = reader.read(order, decoder);
    }

    private void readJson(byte[] value) throws IOException {
      if (order == null) {
        order = new GenericData.Record(projection(new Schema.Parser().parse(Path.of(registry).toFile())));
      }
      FIELDS.forEach(name -> order.put(name, null));
      try (JsonParser parser = JSON.createParser(value)) {
        parser.nextToken();
        for (String name = parser.nextFieldName(); name != null; name = parser.nextFieldName()) {
          Schema.Field field = order.getSchema().getField(name);
          JsonToken token = parser.nextToken();
          if (field == null || token == JsonToken.VALUE_NULL) {
            parser.skipChildren();
          } else if (field.schema().getType() == Schema.Type.LONG) {
            order.put(field.pos(), parser.getLongValue());
          } else {
            order.put(field.pos(), parser.getText());
          }
        }
      }
    }

    private DatumReader<GenericRecord> reader(int id) {
      try (var reply = URI.create(registry + "/schemas/ids/" + id).toURL().openStream()) {
        Schema writer = new Schema.Parser().parse(new ObjectMapper().readTree(reply).get("schema").asText());
        return GenericData.get().getFastReaderBuilder().createDatumReader(writer, projection(writer));
      } catch (IOException e) {
        throw new UncheckedIOException(e);
      }
    }

    private static Schema projection(Schema whole) {
      var wanted = FIELDS.stream().map(name -> new Schema.Field(name, whole.getField(name).schema())).toList();
      return Schema.createRecord(whole.getName(), null, whole.getNamespace(), false, wanted);
    }
  }
}
