// Go has its own DWARF writer, and compresses what it writes.
package main

func scramble(value uint64) uint64 { return value*2654435761 ^ value>>7 }

func advance(value uint64) uint64 { return scramble(value) + scramble(value+1) }

func main() {
	value := uint64(1)
	for round := 0; round < 100; round++ {
		value = advance(value)
	}
	println(value)
}
