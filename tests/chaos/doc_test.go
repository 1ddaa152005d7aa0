// Package chaos_test runs jobs on a fake clock, under every fault that rondotest can cause.
package chaos_test
