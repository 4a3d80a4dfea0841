package society

import (
	"context"
	"encoding/json"
	"errors"
	"time"
)

// The classes of error that reads and edits give, for [errors.Is]. After any but
// ErrNotFollowed nothing has changed. An error of no class is a failure to store:
// the node runs on as it was, but a database that failed in mid-commit may show the
// edit to a start that comes before the next edit.
var (
	ErrNotFound = errors.New("no such object or version")
	ErrExists   = errors.New("the object exists")
	ErrReferred = errors.New("the object is referred to")
	ErrStale    = errors.New("the version is out of date")
	// ErrInvalid is the class of [Faults].
	ErrInvalid = errors.New("the configuration is not valid")
	// ErrRefused wraps the error of [Follower.Prepare].
	ErrRefused = errors.New("the node cannot make the change")
	// ErrNotFollowed wraps the error of [Prepared.Commit]. It comes with a [Result].
	ErrNotFollowed = errors.New("stored, but the node has not followed")
)

// Request is what every kind of edit takes.
type Request struct {
	// Cause goes into the history, cut to 200 bytes. If empty, the edit describes itself.
	Cause string `json:"cause,omitempty"`
	// IfVersion, unless 0, must be the [Object.Version] of what is edited. For
	// Add, a count, a whole file and a rollback, that is the node.
	IfVersion uint64 `json:"if_version,omitempty"`
	// DryRun checks and prepares the change, reports it, and gives it up.
	DryRun bool `json:"dry_run,omitempty"`
}

// Op is what an [Edit] does.
type Op string

// The operations. The node and the two limits always exist: removing limits
// returns them to their defaults. An endpoint of the program needs no entry to be
// patched, and removing its entry returns it to the program's settings.
const (
	Add     Op = "add"     // the object must not exist
	Replace Op = "replace" // sets all attributes, and adds the object if need be
	Patch   Op = "patch"   // the body is a JSON merge patch: null unsets
	Remove  Op = "remove"
)

// Edit changes one object, or the members of one count.
type Edit struct {
	Request
	Op   Op   `json:"op"`
	Type Type `json:"type"`
	// Name is the object's name. Add may give it in the body instead.
	Name string `json:"name,omitempty"`
	// Count, unless 0, makes the edit one of the agents Name-0, Name-1 and so on.
	// Add and Replace may give it in the body instead.
	Count int `json:"count,omitempty"`
	// Body is a map in JSON or YAML, as a file would hold the object, without
	// children. Its variables are the node's. A masked secret keeps its value.
	Body []byte `json:"body,omitempty"`
}

// Result is what an edit did or, in a dry run, would do.
type Result struct {
	// Version is the store's afterwards. A dry run, or an edit that changes nothing, leaves it.
	Version     uint64       `json:"version"`
	Differences []Difference `json:"differences,omitempty"`
	// Conflicts lists the runtime edits that gave way to the node's file.
	Conflicts []Conflict `json:"conflicts,omitempty"`
	// Object is what an [Edit] left, without children. It is nil after Remove and for a count.
	Object  *Object `json:"object,omitempty"`
	Created bool    `json:"created,omitempty"`
	// Unlisted says that an applied file lacks this node, which took only the
	// society's limits and rules, and gave up the agents that it puts elsewhere.
	Unlisted bool `json:"unlisted,omitempty"`
}

// Difference is an object that was added or removed, or an attribute that changed.
// Its values are as written: no variable is expanded, and no secret is shown.
type Difference struct {
	Object    string          `json:"object"`              // an id
	Attribute string          `json:"attribute,omitempty"` // a path such as "params.Total"; empty for the whole object
	Old       json.RawMessage `json:"old,omitempty"`       // nil if there was none
	New       json.RawMessage `json:"new,omitempty"`       // nil if there is none
	// NextStart says that it takes effect only when the node starts again.
	NextStart bool `json:"next_start,omitempty"`
	// OverriddenBy names the flag or variable that keeps it from having effect.
	OverriddenBy string `json:"overridden_by,omitempty"`
}

// Revision is one version in a store's history.
type Revision struct {
	Version     uint64       `json:"version"`
	Time        time.Time    `json:"time"`
	Cause       string       `json:"cause"`
	Differences []Difference `json:"differences,omitempty"` // from the version before
}

// Follower is the running node, as its store sees it.
type Follower interface {
	// Prepare is called once a change is found valid, before it is stored. No other
	// edit begins until Commit or Abort has returned, except that [Store.Declare]
	// and [Store.Remove] may during Commit. Reads never wait.
	Prepare(ctx context.Context, c Change) (Prepared, error)
	// Survey returns the nodes of the society, each with a name and, for Agents, the
	// queues, routes and pipelines whose home it is, or that it runs with no home.
	// Those that this node declares are left out. For a node that it does not return,
	// the store goes by its own node's file.
	Survey(ctx context.Context) ([]Node, error)
}

// Prepared is a change that is ready. Exactly one of its methods is called.
type Prepared interface {
	// Commit carries out the change, which is now stored.
	Commit() error
	// Abort follows a dry run, or a failure to store.
	Abort()
}

// Change is what a [Follower] is to do. What cannot change live is alike in Old and Next.
type Change struct {
	Old, Next Node
	OnDemand  []OnDemand // the rules from now on
	// Whole is set for a file or a rollback, and not for a single edit.
	Whole bool
	// Nodes has every node of the file that the change comes from, with Next for
	// this one. It is nil unless there is such a file.
	Nodes []Node
}
