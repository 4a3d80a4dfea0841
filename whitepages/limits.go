package whitepages

import "time"

// Sizes.
const (
	// datagramBytes is the most that the network sends without a connection.
	datagramBytes = 1000
	// pushBytes is the most that is pushed; a larger change is announced and pulled.
	pushBytes = 128 << 10
	// pageBytes fills a page. One change of the largest size may still follow.
	pageBytes       = 448 << 10
	maxMessageBytes = 1 << 20
	// maxPullBytes bounds the pages of one pull: some thirty million names.
	maxPullBytes = 1 << 30

	// directPeers is the most peers that a writer pushes to itself. With more,
	// every node passes fresh changes on to fanOut others.
	directPeers = 16
	fanOut      = 6

	// keptDeletions is how many deletions a set remembers for the sake of
	// deltas, beyond one for every eight names.
	keptDeletions = 64
	// keptEndings is how many forgotten nodes are remembered by name, and how
	// many that left.
	keptEndings = 1024

	maxHeldUpdates = 32
	maxHeldChanges = 1024
	maxNeeds       = 16
	maxPulls       = 4096
	maxSnapshots   = 256
	maxGrants      = 1 << 20
	maxDeferred    = 1 << 16
	maxRivals      = 16
	// eagerClaims is how many claims may be open before requests are batched.
	eagerClaims = 8
)

// Times.
const (
	// batchDelay gathers changes into one push, and requests into one message.
	batchDelay = 2 * time.Millisecond
	// bulkPushDelay follows a push that cost a connection to every receiver.
	bulkPushDelay = 20 * time.Millisecond
	// reorderDelay is how long a push that came early waits for the one before it.
	reorderDelay = 10 * time.Millisecond
	// probeInterval is the pace of anti-entropy. It grows by as much again for
	// every probeScale peers, since a mismatch costs a list of all of them.
	probeInterval = time.Second
	probeScale    = 500

	// retryStep is how often open requests are looked at, and what each retry
	// adds to the wait for the next.
	retryStep  = 50 * time.Millisecond
	firstRetry = 150 * time.Millisecond
	// pageRetry is the extra time allowed for a page that is known to be full.
	pageRetry = 350 * time.Millisecond

	syncTimeout     = 5 * time.Second
	snapshotTimeout = 10 * time.Second
	publishTimeout  = 30 * time.Second
	claimTimeout    = 10 * time.Second
	grantTimeout    = 30 * time.Second
	// greetingPatience is how long an arbiter waits to hear a new member's set.
	greetingPatience = 2 * time.Second
	// movePatience is how long a claim waits to see how a move of its name ends.
	movePatience = time.Second
	// linger is how long a settled hand-off, a lapsed repeal and a member that left are kept.
	linger = time.Minute
)
