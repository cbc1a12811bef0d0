package sim

import "strings"

// SplitTaint takes apart a taint that is written key=value:Effect.
func SplitTaint(taint string) (key, value, effect string) {
	pair, effect, _ := strings.Cut(taint, ":")
	key, value, _ = strings.Cut(pair, "=")
	return key, value, effect
}

// JoinTaint writes a taint as key=value:Effect, or key:Effect without a value.
func JoinTaint(key, value, effect string) string {
	return strings.TrimSuffix(key+"="+value, "=") + ":" + effect
}
