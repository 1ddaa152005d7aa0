package fragment

import (
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"

	pb "github.com/rondo-go/rondo/messages"
)

// part is a message within a control message that has no bound on its size. To
// make another type one, give it a field named reference.
type part interface {
	proto.Message
	GetReference() *pb.Reference
}

// blank returns an empty part of the same type as another.
func blank(like part) part { return like.ProtoReflect().New().Interface().(part) }

// standIn returns a part of the same type as another that holds only a reference.
func standIn(like part, reference *pb.Reference) part {
	p := blank(like)
	m := p.ProtoReflect()
	m.Set(m.Descriptor().Fields().ByName("reference"), protoreflect.ValueOfMessage(reference.ProtoReflect()))
	return p
}

func bodyOf(msg *pb.Control) protoreflect.FieldDescriptor {
	m := msg.ProtoReflect()
	return m.WhichOneof(m.Descriptor().Oneofs().ByName("body"))
}

func partsOf(msg *pb.Control) (parts []part) {
	replaceParts(msg, func(p part) part {
		parts = append(parts, p)
		return p
	})
	return parts
}

// replaceParts returns a message with each part replaced. Messages are shared, so
// it copies the ones that lead to a new part, and changes none.
func replaceParts(msg *pb.Control, replace func(part) part) *pb.Control {
	return replaceWithin(msg, replace).(*pb.Control)
}

func replaceWithin(msg proto.Message, replace func(part) part) proto.Message {
	if p, ok := msg.(part); ok {
		return replace(p)
	}
	result := msg
	msg.ProtoReflect().Range(func(field protoreflect.FieldDescriptor, value protoreflect.Value) bool {
		if field.Message() == nil || field.Cardinality() == protoreflect.Repeated {
			return true
		}
		old := value.Message().Interface()
		if replaced := replaceWithin(old, replace); replaced != old {
			result = shallowCopy(result)
			result.ProtoReflect().Set(field, protoreflect.ValueOfMessage(replaced.ProtoReflect()))
		}
		return true
	})
	return result
}

func shallowCopy(msg proto.Message) proto.Message {
	copied := msg.ProtoReflect().New()
	msg.ProtoReflect().Range(func(field protoreflect.FieldDescriptor, value protoreflect.Value) bool {
		copied.Set(field, value)
		return true
	})
	return copied.Interface()
}
