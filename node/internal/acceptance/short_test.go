//go:build !long

package acceptance

const manyNodes = 12
