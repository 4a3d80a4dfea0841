package hosting

// The attributes that a queue and its users exchange.
const (
	PriorityAttribute = "rove.priority" // a whole number
	DelayAttribute    = "rove.delay"    // a duration, such as 1.5s
	AttemptAttribute  = "rove.attempt"  // from the second on
)
