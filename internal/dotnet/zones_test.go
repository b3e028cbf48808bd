package dotnet

import (
	"testing"
	"time"
	_ "time/tzdata"
)

func TestEveryZoneExists(t *testing.T) {
	for id, name := range zones() {
		if _, err := time.LoadLocation(name); err != nil {
			t.Errorf("%s: %v", id, err)
		}
	}
}
