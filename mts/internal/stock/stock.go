// Package stock has what the stock links and aspects share.
package stock

import (
	"encoding/json"
	"fmt"
	"net/http"
	"sync"
	"time"
)

// maxCost is the highest "cost" of a link.
const maxCost = 1_000_000

// Within checks the range of a setting. It passes 0, which stands for the default.
func Within[T ~int | ~int64](key string, value, least, most T) error {
	if value != 0 && (value < least || value > most) {
		return fmt.Errorf("%s: %v is not from %v to %v", key, value, least, most)
	}
	return nil
}

// CheckCost checks a link's "cost" setting, which is nil for the default.
func CheckCost(cost *int) error {
	if cost != nil && (*cost < 1 || *cost > maxCost) {
		return fmt.Errorf("cost: %d is not from 1 to %d", *cost, maxCost)
	}
	return nil
}

// Answer writes a route's response as JSON.
func Answer(w http.ResponseWriter, value any) {
	w.Header().Set("Content-Type", "application/json")
	_ = json.NewEncoder(w).Encode(value) // the caller has gone
}

// Repeat calls f at every interval, until stop is called, which waits for it.
func Repeat(interval time.Duration, f func()) (stop func()) {
	var running sync.WaitGroup
	done := make(chan struct{})
	running.Go(func() {
		ticker := time.NewTicker(interval)
		defer ticker.Stop()
		for {
			select {
			case <-ticker.C:
				f()
			case <-done:
				return
			}
		}
	})
	return sync.OnceFunc(func() {
		close(done)
		running.Wait()
	})
}
