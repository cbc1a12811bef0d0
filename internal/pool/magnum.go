package pool

// Magnum is the section of the spec for that cloud.
type Magnum struct{}

// MagnumOptions are the arguments of its calls.
type MagnumOptions struct{}

func magnumSection() section {
	return section{common: []Field{
		{Path: PathDesired, Effect: InPlace},
		{Path: PathMin, Effect: InPlace},
		{Path: PathMax, Effect: InPlace},
	}}
}
