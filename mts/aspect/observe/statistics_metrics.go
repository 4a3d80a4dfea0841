package observe

import "github.com/prometheus/client_golang/prometheus"

// The histogram's buckets are the powers of two from the smallest size to 64 MiB.
const (
	firstBucket = 1 << 7
	lastBucket  = 1 << 26
)

// collector shows [Statistics] to Prometheus, at no cost between two scrapes.
type collector struct {
	report func() Statistics

	sent, received, forwarded        countMetrics
	refused, returned, sizes, queued *prometheus.Desc
}

type countMetrics struct{ messages, bytes *prometheus.Desc }

func newCollector(report func() Statistics) *collector {
	describe := func(name, help string, labels ...string) *prometheus.Desc {
		return prometheus.NewDesc("rove_mts_"+name, help, labels, nil)
	}
	counts := func(name, help string, labels ...string) countMetrics {
		return countMetrics{describe(name+"_messages_total", "Messages "+help, labels...), describe(name+"_bytes_total", "Bytes "+help, labels...)}
	}
	return &collector{
		report:    report,
		sent:      counts("sent", "that the node's agents have sent."),
		received:  counts("received", "that have reached the node's agents, with repetitions."),
		forwarded: counts("forwarded", "that a link was given, with repetitions.", "link"),
		refused:   describe("refused_messages_total", "Sends that failed at once."),
		returned:  describe("returned_messages_total", "Messages that were sent, and failed."),
		sizes:     describe("message_size_bytes", "The sizes of the messages sent."),
		queued:    describe("queued_messages", "Messages that wait in the stages.", "queue"),
	}
}

func (c *collector) Describe(to chan<- *prometheus.Desc) {
	for _, d := range []*prometheus.Desc{
		c.sent.messages, c.sent.bytes, c.received.messages, c.received.bytes, c.forwarded.messages, c.forwarded.bytes,
		c.refused, c.returned, c.sizes, c.queued,
	} {
		to <- d
	}
}

func (c *collector) Collect(to chan<- prometheus.Metric) {
	total := func(d *prometheus.Desc, n uint64, labels ...string) {
		to <- prometheus.MustNewConstMetric(d, prometheus.CounterValue, float64(n), labels...)
	}
	totals := func(m countMetrics, n Count, labels ...string) {
		total(m.messages, n.Messages, labels...)
		total(m.bytes, n.Bytes, labels...)
	}
	r := c.report()
	totals(c.sent, r.Sent)
	totals(c.received, r.Received)
	total(c.refused, r.Refused)
	total(c.returned, r.Returned)
	for link, n := range r.Forwarded {
		totals(c.forwarded, n, link)
	}
	for queue, n := range r.Queues {
		to <- prometheus.MustNewConstMetric(c.queued, prometheus.GaugeValue, float64(n), queue)
	}
	buckets, count := map[float64]uint64{}, uint64(0)
	for size := uint64(1); size <= 1<<32; size *= 2 {
		if count += r.Sizes[size]; size >= firstBucket && size <= lastBucket {
			buckets[float64(size)] = count
		}
	}
	to <- prometheus.MustNewConstHistogram(c.sizes, count, float64(r.Sent.Bytes), buckets)
}
