package pool

// Spot is the section of the spec for that cloud.
type Spot struct{}

// SpotOptions are the arguments of its calls.
type SpotOptions struct{}

func spotSection() section {
	return section{common: []Field{
		{Path: PathDesired, Effect: InPlace},
		{Path: PathMin, Effect: InPlace},
		{Path: PathMax, Effect: InPlace},
	}}
}
