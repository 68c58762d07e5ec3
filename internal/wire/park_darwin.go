package wire

// Without epoll, an idle connection keeps its goroutine.
const canPark = false

type parkingLot struct{}

func newParkingLot() (*parkingLot, error) { return &parkingLot{}, nil }

func (*parkingLot) park(*Conn) bool { return false }
func (*parkingLot) watch()          {}
func (*parkingLot) close()          {}
