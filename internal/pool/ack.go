package pool

// ACK is the section of the spec for that cloud.
type ACK struct{}

// ACKOptions are the arguments of its calls.
type ACKOptions struct{}

func ackSection() section {
	return section{common: []Field{
		{Path: PathDesired, Effect: InPlace},
		{Path: PathMin, Effect: InPlace},
		{Path: PathMax, Effect: InPlace},
	}}
}
