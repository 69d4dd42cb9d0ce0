// Spends its time in inner(), called by middle(), called by outer(), like the programs beside it.
package main

//go:noinline
func inner(value uint32) uint32 {
	for i := uint32(0); i < 100000; i++ {
		value = value*31 + i
	}
	return value
}

// The compiler inlines this one.
func middle(value uint32) uint32 {
	return inner(value) + 1
}

//go:noinline
func outer() (value uint32) {
	for round := 0; round < 2500; round++ {
		value = middle(value)
	}
	return value
}

func main() {
	println(outer())
}
