package term

import (
	"os"
	"os/exec"
	"strings"
	"testing"
)

func TestScreenFollowsKeysAndEscapes(t *testing.T) {
	term := Start(t, exec.Command("sh", "-c", `printf 'name? '; read name; printf '\033[2J\033[Hhello %s, ' "$name"; stty size; exit 7`), 40, 5)
	term.Await("name?")
	term.Type("pool", Enter)
	term.Await("hello pool, 5 40")
	if code := term.Wait(); code != 7 {
		t.Errorf("exit code %d, want 7", code)
	}
	if screen := term.Screen(); strings.Contains(screen, "name?") || term.Bytes() <= len("hello pool") {
		t.Errorf("after %d bytes the screen was not cleared:\n%s", term.Bytes(), screen)
	}
}

func TestHangUpSignalsTheProgram(t *testing.T) {
	term := Start(t, exec.Command("sh", "-c", `trap 'exit 9' HUP; echo ready; while :; do sleep 0.05; done`), 40, 5)
	term.Await("ready")
	term.Resize(60, 10)
	term.Type("x")
	term.Await("x")
	term.HangUp()
	if code := term.Wait(); code != 9 {
		t.Errorf("exit code %d, want the trap's 9", code)
	}
}

func TestHangUpSignalsTheProgramUnderNohup(t *testing.T) {
	if output, err := exec.Command("nohup", os.Args[0], "-test.v", "-test.run=^TestHangUpSignalsTheProgram$").CombinedOutput(); !strings.Contains(string(output), "--- PASS") {
		t.Errorf("%v:\n%s", err, output)
	}
}

func TestAFrameIsShownWholeOrNotAtAll(t *testing.T) {
	term := Start(t, exec.Command("sh", "-c", `stty -echo; printf 'old \033[?2026hhalf'; read line; printf ' and half\033[?2026l'`), 40, 5)
	term.Until("the first half", func(string) bool { return strings.Contains(term.Output(), "half") })
	if screen := term.Screen(); strings.Contains(screen, "half") || !strings.Contains(screen, "old") {
		t.Errorf("in the middle of a frame the screen is:\n%s", screen)
	}
	term.Type(Enter)
	term.Await("old half and half")
}
