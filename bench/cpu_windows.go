package main

import (
	"syscall"
	"time"
)

func cpuTime() time.Duration {
	var created, exited, kernel, user syscall.Filetime
	check(syscall.GetProcessTimes(must(syscall.GetCurrentProcess()), &created, &exited, &kernel, &user))
	return time.Duration(kernel.Nanoseconds() + user.Nanoseconds())
}
