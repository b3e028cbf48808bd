package engine

import "time"

// A portion is how many messages a worker claims at a time while other hosts serve its queue too. It
// aims at a short spell of work, so that even a small batch for a slow target is shared among them.
type portion struct{ size int64 }

const (
	leastPortion = 8
	portionTime  = 250 * time.Millisecond
)

func (p *portion) most() int64 { return max(leastPortion, p.size) }

// learn takes note of how long some messages took. It is slow to shrink, as a slow disk takes as long over a few as over many.
func (p *portion) learn(messages int64, took time.Duration) {
	fits := int64(float64(messages) * min(8, float64(portionTime)/float64(max(took, 1))))
	if p.size = max(p.size, fits); took > 8*portionTime {
		p.size = 4 * fits
	}
}
