// Package cloud is what poolctl asks of a cloud: the Adapter interface, the
// kinds of error, and the one HTTP client that every adapter sends through.
package cloud

import (
	"context"
	"errors"
	"io/fs"
	"time"

	"example.com/poolctl/internal/config"
	"example.com/poolctl/internal/pool"
)

// Adapter translates between one account's API and the model. It decides
// nothing: ordering, guards, waiting and resending all happen above it.
// It is safe for concurrent use, and its errors are *Error.
type Adapter interface {
	pool.Reviewer

	// Identity says whom the adapter acts as. It makes no request.
	Identity() Identity

	// Clusters lists the account's clusters. It is the first call of a poll,
	// and so proves the credentials before others follow.
	Clusters(context.Context) ([]pool.Cluster, error)

	// Pools lists one cluster's pools, each as whole as Get would give it.
	// Rows may come with an error, when only some could be read.
	Pools(context.Context, pool.Cluster) ([]pool.Pool, error)

	// Get reads one pool afresh by its ids, in as few round trips as it can.
	// The ref's Account and Cluster are handed back as they are.
	Get(context.Context, pool.Ref) (pool.Pool, error)

	// Members lists the pool's machines.
	Members(context.Context, pool.Ref) (pool.Members, error)

	// Kubeconfig has the cloud issue short-lived access to the pool's cluster,
	// with its current context set. It is Unsupported where the cloud cannot.
	Kubeconfig(context.Context, pool.Ref) ([]byte, error)

	// Send makes one write that Review returned, with at most one request that
	// changes anything, and returns once the cloud has accepted it. It never
	// retries that request. For Create, the ref has a name and no ID.
	// A write whose reply was lost may return a Receipt beside the error.
	Send(context.Context, pool.Ref, pool.Write) (Receipt, error)

	// Check reads how far a write has come. Before Send, and after a lost
	// reply, the receipt is not Accepted and only the pool's state can tell.
	// With a receipt, a fault that predates the write is not its failure.
	Check(context.Context, pool.Ref, pool.Write, Receipt) (Progress, error)

	// Abort asks the cloud to cancel its own task for an accepted write.
	// It is Unsupported where the cloud cannot.
	Abort(context.Context, pool.Ref, pool.Write, Receipt) error
}

// Opener builds an adapter. It reads credentials from variables and files,
// but makes no request and starts no process.
type Opener func(Env) (Adapter, error)

// Env is everything that an adapter may take from outside.
type Env struct {
	Account config.Account
	Host
	Client *Client
}

// Host is the user's environment, which tests and the demo replace.
type Host struct {
	Getenv func(string) string
	Home   string
}

// Found is an account that the machine already has credentials for.
type Found struct {
	Name    string // a suggestion for the config
	Source  string // where it was found, in words
	Account config.Account
	// Problem, in place of all the rest, tells of a file or entry that is there but cannot be used.
	Problem error
}

// UnlessAbsent reports the failure to read a vendor's usual file, which most machines simply lack.
func UnlessAbsent(err error) []Found {
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return []Found{{Problem: err}}
}

// Identity says whom an adapter acts as, without any secret.
type Identity struct {
	// Endpoint is the URL that is contacted first.
	Endpoint string
	// Scope tells this account's pools from any other's at that endpoint. A
	// cache that was filled under another scope is dropped.
	Scope string
	// Source says where the credentials came from, in words.
	Source string
	// Temporary is set for credentials that will expire and not renew themselves.
	Temporary bool
}

// Receipt is what a cloud said on taking a write. It is journalled.
type Receipt struct {
	Accepted  bool      `json:"accepted,omitempty"`
	At        time.Time `json:"at,omitzero"` // by our clock, just before sending
	RequestID string    `json:"request_id,omitempty"`
	// Task is the cloud's task, job or order.
	Task string `json:"task,omitempty"`
	// PoolID is the id of a pool just created.
	PoolID string `json:"pool_id,omitempty"`
	// Mark is the adapter's own note of the state before the write.
	Mark string `json:"mark,omitempty"`
}

// Progress is how far a write has come.
type Progress struct {
	Phase Phase
	// Detail names what is awaited ("4 of 6 machines") or, on failure, what
	// was got and the cloud's reason ("got 6 of 10: out of stock in zone a").
	Detail string
	// Kind classifies a failure: SoldOut, Quota or Other.
	Kind Kind
	// Shortfall counts the machines that a failure left missing.
	Shortfall int
	// PoolID is the id of the pool that a Create made, once it is seen.
	PoolID string
}

// Phase is the stage that a write has reached.
type Phase string

// The phases.
const (
	// Unseen means that nothing shows the write to have arrived.
	Unseen Phase = "unseen"
	// Working means that it has arrived and its effect is not complete.
	Working Phase = "working"
	// Done means that its effect is observed: the machines run, or are gone.
	// Where an Update moves the bounds past the size, that includes the machines.
	Done Phase = "done"
	// Failed means that it has arrived and will not complete.
	Failed Phase = "failed"
)
