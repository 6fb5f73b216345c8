# shellcheck shell=sh
# Expands 6,000 rules and runs jobs in parallel
cat >Makefile <<'END'
numbers := $(shell seq 6000)
define rule
part$1: $(if $(filter %00,$1),job$1) ; $$(eval done += $1)
endef
$(foreach number,$(numbers),$(eval $(call rule,$(number))))
all: $(numbers:%=part%) ; @echo $(words $(sort $(done))); cat job*
job%: ; @echo $* >$@
END
under make -s -j3 all
