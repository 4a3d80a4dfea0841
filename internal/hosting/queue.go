package hosting

// The attributes that a queue and its users exchange.
const (
	PriorityAttribute = "rove.priority" // a whole number
	DelayAttribute    = "rove.delay"    // a duration, such as 1.5s
	AttemptAttribute  = "rove.attempt"  // from the second on
	// ExpiryAttribute says that a message's deadline is only how long its caller waits for a
	// queue to take it. It is the work's own, in Unix nanoseconds, or 0.
	ExpiryAttribute = "rove.expiry"
)
