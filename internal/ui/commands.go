package ui

import "maps"

// command is something that a key can ask for.
type command int

const (
	cmdUp command = iota
	cmdDown
	cmdPageUp
	cmdPageDown
	cmdFirst
	cmdLast
	cmdKeepFilter

	cmdFilter
	cmdOpen
	cmdSort
	cmdNextTab
	cmdPreviousTab
	cmdMark
	cmdMarkAll
	cmdRefresh
	cmdOperations

	cmdScale
	cmdDrain
	cmdCordon
	cmdUncordon
	cmdZone
	cmdRemove
	cmdRoll
	cmdUpgrade
	cmdEdit
	cmdClone
	cmdAttach
	cmdDelete
	cmdRemedies

	cmdSubmit
	cmdNextRow
	cmdPreviousRow
	cmdNextChoice
	cmdPreviousChoice
	cmdUnset
	cmdRevert
	cmdReview

	cmdConfirm
	cmdDecline
	cmdReason
	cmdDrainOptions

	cmdCancel
	cmdResume
	cmdUndo
	cmdPutBack
	cmdStopWaiting

	cmdHelp
	cmdBack
	cmdQuit
	cmdInterrupt
	cmdRedraw
	cmdSuspend
)

// action is a screen's answer to a command.
type action struct {
	run func()
	// why, if set, is said in place of running it.
	why error
	// label replaces the binding's word in the footer.
	label string
	// quiet keeps it out of the footer.
	quiet bool
}

type actions map[command]action

func (a actions) with(more actions) actions {
	maps.Copy(a, more)
	return a
}

// each applies a change to all the actions.
func (a actions) each(change func(*action)) actions {
	for command, one := range a {
		change(&one)
		a[command] = one
	}
	return a
}

// hush keeps commands out of the footer.
func (a actions) hush(commands ...command) {
	for _, command := range commands {
		if one, offered := a[command]; offered {
			one.quiet = true
			a[command] = one
		}
	}
}
