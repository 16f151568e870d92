# What the daemon and the library share: the messages, their packets and the socket's address.
noinst_LTLIBRARIES += proto/libproto.la
proto_libproto_la_SOURCES = \
	proto/endpoint.c proto/endpoint.h \
	proto/packet.c proto/packet.h
nodist_proto_libproto_la_SOURCES = proto/sortd.pb-c.c proto/sortd.pb-c.h
proto_libproto_la_LIBADD = $(PROTOBUF_C_LIBS)

BUILT_SOURCES += proto/sortd.pb-c.c proto/sortd.pb-c.h

# A pattern rule, so that make knows one run gives both files.
proto/%.pb-c.c proto/%.pb-c.h: $(srcdir)/proto/%.proto
	$(AM_V_GEN)$(PROTOC_C) --proto_path=$(srcdir) --c_out=. $(srcdir)/proto/$*.proto

protodir = $(pkgdatadir)
dist_proto_DATA = proto/sortd.proto
