package pipeline

// State says what a pipeline is doing.
type State string

// The states.
const (
	Starting State = "starting" // its first stages are not all up, and its mail waits
	Running  State = "running"
	Changing State = "changing" // the old arrangement runs, or is emptying
	Ended    State = "ended"    // all items of its source have passed through
	Failed   State = "failed"   // its first arrangement cannot start, and its mail waits
	Silent   State = "silent"   // it did not answer
)

// Status is a pipeline as it runs.
type Status struct {
	Name  string `json:"name"`
	Node  string `json:"node"`
	State State  `json:"state"`
	// Problem is what a start or a change waits for, or why it has failed.
	Problem string `json:"problem,omitempty"`
	// Generation rises with each arrangement that is tried. Stages are those of the one
	// that runs, with those of other pipelines in their places.
	Generation uint64        `json:"generation"`
	Stages     []StageStatus `json:"stages"`
	To         string        `json:"to,omitempty"`
	// Bottleneck is the name of the stage that holds up the rest, or To, or empty.
	Bottleneck string `json:"bottleneck,omitempty"`
}

// StageStatus is one stage of a running pipeline. Its counts begin with its generation.
type StageStatus struct {
	Name    string `json:"name"`
	Agent   string `json:"agent"`
	Node    string `json:"node"`
	Workers int    `json:"workers"`
	// Items have been given to its function, or have come from its source. Failures
	// counts those that failed here, and results that their receiver did not handle.
	Items    uint64 `json:"items"`
	Failures uint64 `json:"failures"`
	// Backlog is about how many items wait for it.
	Backlog uint64 `json:"backlog"`
	// Rate is its items a second, and Busy the share of its workers' time that they
	// spent on them, from 0 to 1, over the last five seconds.
	Rate       float64 `json:"rate"`
	Busy       float64 `json:"busy"`
	Bottleneck bool    `json:"bottleneck,omitempty"`
	Problem    string  `json:"problem,omitempty"`
}
