// The benchmark's copy loop in Go: it decodes nothing and adds two constant headers.
package main

import (
	"context"
	"flag"
	"log"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
)

// These are as long as lakekey's headers, so that the copy moves as many bytes.
var headers = []kgo.RecordHeader{
	{Key: "_hoodie_record_key", Value: []byte("tenant:tenant-00,order_id:1000000000")},
	{Key: "_hoodie_partition_path", Value: []byte("AA/2024/01/01")},
}

func main() {
	broker := flag.String("broker", "", "the broker's address")
	group := flag.String("group", "", "the consumer group")
	input := flag.String("input", "", "the topic to read")
	output := flag.String("output", "", "the topic to write")
	records := flag.Int("records", 0, "how many records to copy")
	flag.Parse()

	// Idempotence, acks=all and placement by key are the client's defaults.
	client, err := kgo.NewClient(
		kgo.SeedBrokers(*broker),
		kgo.ConsumerGroup(*group),
		kgo.ConsumeTopics(*input),
		kgo.DisableAutoCommit(),
		kgo.FetchMaxBytes(4<<20),
		kgo.ProducerBatchCompression(kgo.Lz4Compression()),
		kgo.ProducerLinger(15*time.Millisecond),
		kgo.MaxBufferedRecords(20000),
	)
	check(err)
	defer client.Close()

	ctx := context.Background()
	delivered := func(_ *kgo.Record, err error) { check(err) }
	for left := *records; left > 0; {
		fetches := client.PollFetches(ctx)
		check(fetches.Err())
		fetches.EachRecord(func(record *kgo.Record) {
			record.Topic, record.Headers = *output, headers
			client.Produce(ctx, record, delivered)
			left--
		})
	}
	check(client.Flush(ctx))
	check(client.CommitUncommittedOffsets(ctx))
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}
