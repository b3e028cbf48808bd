package dotnet

import (
	"math"
	"strconv"
)

// Pow is Math.Pow, rounded to the nearest. Go's is out by enough to show in 15 digits, and makes the cube root of 27 less than 3.
func Pow(x, y float64) float64 {
	rough := math.Pow(x, y)
	switch size := math.Abs(x); {
	case math.IsNaN(x) || math.IsNaN(y):
		return math.NaN()
	case x == 10 && y == math.Trunc(y) && math.Abs(y) < 400:
		f, _ := strconv.ParseFloat("1e"+strconv.Itoa(int(y)), 64)
		return f
	case y == 2 || size == 1 || !(math.Abs(math.Log(math.Abs(rough))) < 650 && math.Abs(math.Log(size)) < 650):
		return rough
	default:
		guess := math.Log(size)
		log := wide{high: -guess}.exp().times(wide{high: size}).plus(wide{high: -1}).plus(wide{high: guess})
		return math.Copysign(log.times(wide{high: y}).exp().high, rough)
	}
}

// A wide is a number with twice the digits of a double, as the sum of two.
type wide struct{ high, low float64 }

func exactSum(a, b float64) wide {
	sum := a + b
	part := sum - a
	return wide{sum, (a - (sum - part)) + (b - part)}
}

func (a wide) plus(b wide) wide {
	sum := exactSum(a.high, b.high)
	return exactSum(sum.high, sum.low+a.low+b.low)
}

func (a wide) times(b wide) wide {
	product := float64(a.high * b.high) // which must not be fused with what follows
	return exactSum(product, math.FMA(a.high, b.high, -product)+a.high*b.low+a.low*b.high)
}

// exp takes out a power of two, and sums the series for what is left.
func (a wide) exp() wide {
	twos := math.Round(a.high / math.Ln2)
	rest, sum := a.plus(wide{math.Ln2, 2.3190468138462996e-17}.times(wide{high: -twos})), wide{high: 1}
	for n := 20.0; n > 0; n-- {
		sum = sum.times(rest).times(wide{1 / n, math.FMA(-1/n, n, 1) / n}).plus(wide{high: 1})
	}
	return wide{math.Ldexp(sum.high, int(twos)), math.Ldexp(sum.low, int(twos))}
}

// Log10 is exact for a power of ten, as Go's is not.
func Log10(x float64) float64 {
	f := math.Log10(x)
	if whole := math.Round(f); math.Abs(whole) < 300 && math.Pow10(int(whole)) == x {
		return whole
	}
	return f
}
