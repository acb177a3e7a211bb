"""Adds a sensor to a model for each thing that the expressions read of it, so that MuJoCo computes them all."""

from typing import Any

import mujoco

from rlcli.environments.robots.parts import along_one_axis, colliding_geoms
from rlcli.errors import listing

_SENSOR, _OBJECT = mujoco.mjtSensor, mujoco.mjtObj
_OF_FRAMES = {
    "body_position": ("body", _SENSOR.mjSENS_FRAMEPOS, _OBJECT.mjOBJ_XBODY),
    "body_orientation": ("body", _SENSOR.mjSENS_FRAMEQUAT, _OBJECT.mjOBJ_XBODY),
    "site_position": ("site", _SENSOR.mjSENS_FRAMEPOS, _OBJECT.mjOBJ_SITE),
    "geom_position": ("geom", _SENSOR.mjSENS_FRAMEPOS, _OBJECT.mjOBJ_GEOM),
    "joint_position": ("hinge or slide", _SENSOR.mjSENS_JOINTPOS, _OBJECT.mjOBJ_JOINT),
    "joint_velocity": ("hinge or slide", _SENSOR.mjSENS_JOINTVEL, _OBJECT.mjOBJ_JOINT),
}
_AT_A_BODYS_ORIGIN = {"body_velocity": _SENSOR.mjSENS_VELOCIMETER, "body_angular_velocity": _SENSOR.mjSENS_GYRO}
_KINDS = {"body": _OBJECT.mjOBJ_XBODY, "geom": _OBJECT.mjOBJ_GEOM, "site": _OBJECT.mjOBJ_SITE}
# A contact sensor's fields, its way of joining contacts, and its slots.
_COUNT_OF_CONTACTS = [1 << int(mujoco.mjtConDataField.mjCONDATA_FOUND), 0, 1]
_NET_FORCE = [1 << int(mujoco.mjtConDataField.mjCONDATA_FORCE), 3, 1]
_UNSEEN_GROUP = 5


class Sensors:
    def __init__(self, spec: mujoco.MjSpec, model: mujoco.MjModel) -> None:
        # A spec finds by name only what it held when it was last compiled.
        self.spec, self.added = spec, set[str]()
        self.names = {
            "body": [model.body(n).name for n in range(model.nbody)],
            "geom": [model.geom(n).name for n in range(model.ngeom)],
            "site": [model.site(n).name for n in range(model.nsite)],
            "sensor": [model.sensor(n).name for n in range(model.nsensor)],
            "hinge or slide": [model.joint(n).name for n in along_one_axis(model)],
        }
        self.colliding = {
            "geom": {model.geom(n).name for n in colliding_geoms(model)},
            "body": {model.body(model.geom_bodyid[n]).name for n in colliding_geoms(model)},
        }

    def _kind_of(self, name: str, *kinds: str) -> str:
        for kind in kinds:
            if name and name in self.names[kind]:
                return kind
        known = dict.fromkeys(each for kind in kinds for each in self.names[kind])
        raise LookupError(f"no {' or '.join(kinds)} is called {name}.{listing(name, known)}")

    def add(self, function: str, name: str) -> str:
        """The name of the sensor that holds this reading. Raises LookupError with a message for the user."""
        if function == "sensor":
            return self._kind_of(name, "sensor") and name
        label = f"rlcli {function.replace('air_time', 'contact')} {name}"
        if label not in self.added:
            self.spec.add_sensor(name=label, **self._described(function, name))
            self.added.add(label)
        return label

    def _described(self, function: str, name: str) -> dict[str, Any]:
        if function in _OF_FRAMES:
            kind, sensor, target = _OF_FRAMES[function]
            self._kind_of(name, kind)
            return {"type": sensor, "objtype": target, "objname": name}
        if function == "world_velocity":
            kind = self._kind_of(name, "body", "geom", "site")
            return {"type": _SENSOR.mjSENS_FRAMELINVEL, "objtype": _KINDS[kind], "objname": name}
        if function in ("contact", "air_time", "contact_force"):
            if name not in self.colliding[kind := self._kind_of(name, "geom", "body")]:
                raise LookupError(f"{name} has no shape that collides.{listing(name, sorted(self.colliding[kind]))}")
            fields = _NET_FORCE if function == "contact_force" else _COUNT_OF_CONTACTS
            target = _OBJECT.mjOBJ_GEOM if kind == "geom" else _OBJECT.mjOBJ_BODY
            return {"type": _SENSOR.mjSENS_CONTACT, "objtype": target, "objname": name, "intprm": fields}
        self._kind_of(name, "body")
        if function == "gravity":
            # The z axis of a site that is upside down.
            down = self._site("world", quat=[0, 1, 0, 0])
            frames = {"objtype": _OBJECT.mjOBJ_SITE, "objname": down, "reftype": _OBJECT.mjOBJ_XBODY, "refname": name}
            return {"type": _SENSOR.mjSENS_FRAMEZAXIS, **frames}
        origin = self._site(name, quat=[1, 0, 0, 0])
        return {"type": _AT_A_BODYS_ORIGIN[function], "objtype": _OBJECT.mjOBJ_SITE, "objname": origin}

    def _site(self, body: str, quat: list[int]) -> str:
        if (name := f"rlcli {body} {quat}") not in self.added:
            self.added.add(name)
            site = self.spec.body(body).add_site(name=name, pos=[0, 0, 0], quat=quat, group=_UNSEEN_GROUP)
            site.alt.type, site.fromto[0] = mujoco.mjtOrientation.mjORIENTATION_QUAT, float("nan")
        return name
