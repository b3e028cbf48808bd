package adapter

import "context"

type fenceKey struct{}

// WithFence gives adapters a way to ask whether their host may still act.
func WithFence(ctx context.Context, check func() error) context.Context {
	return context.WithValue(ctx, fenceKey{}, check)
}

// Fenced fails if another host may have taken over, as after a pause. It costs next to nothing. Commit and Confirm
// ask before each step that the outside sees, and on an error return it at once, undoing nothing.
func Fenced(ctx context.Context) error {
	if check, ok := ctx.Value(fenceKey{}).(func() error); ok {
		return check()
	}
	return nil
}

// HasFence reports whether there are other hosts that might take over.
func HasFence(ctx context.Context) bool { return ctx.Value(fenceKey{}) != nil }

// A BatchKeeper is a Target that keeps something in its process from Prepare or Hold until Forget.
type BatchKeeper interface {
	// LetGo drops that, as another host is to finish the batch. It leaves whatever that host needs.
	LetGo(batchID string)
}

// An InputKeeper is the same for a Source.
type InputKeeper interface {
	// LetGo drops the inputs that it holds. If the location comes back to this host, Hold is called again.
	LetGo()
}
