package engine

import "time"

// A portion is how many messages a worker claims at a time from a queue that other hosts may serve too.
// It aims at a short spell of work, so that even a small batch for a slow target is shared among them.
type portion struct {
	size int64
	best float64 // messages a second
}

const (
	leastPortion = 8
	portionTime  = 250 * time.Millisecond
)

func (p *portion) most() int64 { return max(leastPortion, p.size) }

// learn takes note of how long some messages took.
func (p *portion) learn(messages int64, took time.Duration) {
	rate := float64(messages) / max(took, 1).Seconds()
	fits := min(8*messages, int64(rate*portionTime.Seconds()))
	switch {
	case took > 16*portionTime:
		p.size, p.best = 8*fits, 0
	case rate > 1.3*p.best: // more at a time is paying, as on a disk that takes as long over a few as over many
		p.size, p.best = max(p.size, fits, 2*messages), rate
	default:
		p.size = max(p.size, fits)
	}
}
