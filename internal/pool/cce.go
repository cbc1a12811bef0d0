package pool

// CCE is the section of the spec for that cloud.
type CCE struct{}

// CCEOptions are the arguments of its calls.
type CCEOptions struct{}

func cceSection() section {
	return section{common: []Field{
		{Path: PathDesired, Effect: InPlace},
		{Path: PathMin, Effect: InPlace},
		{Path: PathMax, Effect: InPlace},
	}}
}
