# Two rules that ask only whether a probe is there.
package main

deny contains sprintf("%s: %s has no readiness probe", [input.metadata.name, container.name]) if {
	some container in input.spec.template.spec.containers
	container.livenessProbe
	not container.readinessProbe
}

deny contains sprintf("%s: %s has only a startup probe", [input.metadata.name, container.name]) if {
	some container in input.spec.template.spec.containers
	container.startupProbe
	not container.readinessProbe
}
