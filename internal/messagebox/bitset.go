package messagebox

import "math/bits"

// A bitset is positions in any order, in pages by their number.
type bitset map[int64]*bitPage

const pageBits = 1024

type bitPage [pageBits / 64]uint64

func (b bitset) page(number int64) *bitPage {
	page := b[number]
	if page == nil {
		page = new(bitPage)
		b[number] = page
	}
	return page
}

// add reports whether all the positions were new.
func (b bitset) add(p Positions) (fresh bool) {
	var page *bitPage
	number, fresh := int64(-1), true
	for _, r := range p {
		for from := r.From; from < r.To; {
			if from/pageBits != number {
				number = from / pageBits
				page = b.page(number)
			}
			to, word := min(r.To, from|63+1), &page[from%pageBits/64]
			mask := ^uint64(0) >> (64 - (to - from)) << (from & 63)
			fresh = fresh && *word&mask == 0
			*word |= mask
			from = to
		}
	}
	return fresh
}

func (b bitset) addAll(other bitset) {
	for number, words := range other {
		page := b.page(number)
		for i, word := range words {
			page[i] |= word
		}
	}
}

// isOneTo reports whether it holds the positions from 1 to n and, zero aside, no others.
func (b bitset) isOneTo(n int64) bool {
	count := -int64(b.page(0)[0] & 1)
	for number, page := range b {
		for i, word := range page {
			if count += int64(bits.OnesCount64(word)); word != 0 && number*pageBits+int64(64*i+bits.Len64(word))-1 > n {
				return false
			}
		}
	}
	return count == n
}
