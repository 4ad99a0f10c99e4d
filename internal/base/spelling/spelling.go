// Package spelling finds the name that a user probably meant.
package spelling

import "strings"

// maxCells bounds one search, which costs the word's length times that of all the
// candidates. It is a name of 40 letters among 150 like it, and under a millisecond.
const maxCells = 250_000

// Nearest returns the candidate that word most likely misspells, or "".
func Nearest(word string, candidates []string) string {
	// One slip in three letters is the most that still reads as the same word.
	best, bestDistance := "", max(1, len(word)/3)+1
	cells := 0
	for _, candidate := range candidates {
		if gap := len(word) - len(candidate); gap >= bestDistance || -gap >= bestDistance {
			continue
		}
		if cells += (len(word) + 1) * (len(candidate) + 1); cells > maxCells {
			break
		}
		if d := distance(strings.ToLower(word), strings.ToLower(candidate)); d < bestDistance {
			best, bestDistance = candidate, d
		}
	}
	return best
}

// Alike reports whether two words differ by case and one slip at most.
func Alike(a, b string) bool {
	return len(a)-len(b) <= 1 && len(b)-len(a) <= 1 && distance(strings.ToLower(a), strings.ToLower(b)) <= 1
}

// distance counts the insertions, deletions, replacements and swaps of
// neighbours that turn a into b.
func distance(a, b string) int {
	older, previous, row := make([]int, len(b)+1), make([]int, len(b)+1), make([]int, len(b)+1)
	for j := range previous {
		previous[j] = j
	}
	for i := 1; i <= len(a); i++ {
		row[0] = i
		for j := 1; j <= len(b); j++ {
			replace := previous[j-1]
			if a[i-1] != b[j-1] {
				replace++
			}
			row[j] = min(replace, previous[j]+1, row[j-1]+1)
			if i > 1 && j > 1 && a[i-1] == b[j-2] && a[i-2] == b[j-1] {
				row[j] = min(row[j], older[j-2]+1)
			}
		}
		older, previous, row = previous, row, older
	}
	return previous[len(b)]
}
