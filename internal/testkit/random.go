package testkit

import (
	"math/rand/v2"
	"os"
	"strconv"
	"testing"
)

// A Random makes repeatable choices.
type Random struct{ *rand.Rand }

// Seed returns the Random for a seed.
func Seed(seed uint64) Random { return Random{rand.New(rand.NewPCG(seed, 0))} }

// Pick returns one of the options.
func (r Random) Pick(options ...string) string { return options[r.IntN(len(options))] }

// OneIn is true once in n calls, on average.
func (r Random) OneIn(n int) bool { return r.IntN(n) == 0 }

// Seeds runs a property for seeds 1 to n: times SHEAF_TEST_SCALE, or a fifth with -short.
// It stops at the first that fails, whose subtest is named after it.
func Seeds(t *testing.T, n int, property func(t *testing.T, r Random)) {
	t.Helper()
	if testing.Short() {
		n /= 5
	}
	scale, _ := strconv.Atoi(os.Getenv("SHEAF_TEST_SCALE"))
	for seed := 1; seed <= n*max(scale, 1); seed++ {
		if !t.Run("seed"+strconv.Itoa(seed), func(t *testing.T) { property(t, Seed(uint64(seed))) }) {
			return
		}
	}
}
