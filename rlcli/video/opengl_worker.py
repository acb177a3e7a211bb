"""The child process of `rlcli.video.opengl`: a script that answers pickled calls from its parent."""

import os
import pickle
import sys
from operator import attrgetter
from typing import Any

import mujoco
import numpy as np
from OpenGL import GL

SOFTWARE_DRIVERS = ("llvmpipe", "softpipe", "swrast", "swiftshader", "software", "gdi generic", "basic render")
TEST_SCENE = """
<mujoco>
  <visual><quality shadowsize="0" offsamples="0"/></visual>
  <worldbody><geom size="1" rgba="1 0 0 1"/></worldbody>
</mujoco>"""


class Painter:
    def __init__(self) -> None:
        self.in_software = False
        self.renderer: Any = None

    def check(self) -> bool:
        """Draws a test picture, since some drivers start and then draw nothing. Returns whether it used software."""
        self.load(mujoco.MjModel.from_xml_string(TEST_SCENE), {"distance": 3}, 16, 16, True)
        if not self.draw({}, {})[8, 8, 0]:
            raise RuntimeError("The test picture is black.")
        driver = GL.glGetString(GL.GL_RENDERER).decode().lower()
        self.in_software = any(name in driver for name in SOFTWARE_DRIVERS)
        return self.in_software

    def load(self, model: mujoco.MjModel, view: dict[str, Any], width: int, height: int, plain: bool) -> None:
        if self.renderer is not None:
            self.renderer.close()
        self.model, self.data, self.camera = model, mujoco.MjData(model), mujoco.MjvCamera()
        for name, value in view.items():
            setattr(self.camera, name, value)
        model.vis.global_.offwidth, model.vis.global_.offheight = width, height
        # In software, multisampling, shadows and reflections take nine tenths of the time.
        if plain := plain or self.in_software:
            model.vis.quality.offsamples = model.vis.quality.shadowsize = 0
        self.renderer = mujoco.Renderer(model, height, width)
        for effect in (mujoco.mjtRndFlag.mjRND_SHADOW, mujoco.mjtRndFlag.mjRND_REFLECTION):
            self.renderer.scene.flags[effect] = not plain

    def draw(self, model_fields: dict[str, np.ndarray], pose: dict[str, np.ndarray]) -> np.ndarray:
        if "sky" in model_fields:
            self.paint_sky(model_fields.pop("sky"))
        for target, fields in ((self.model, model_fields), (self.data, pose)):
            for name, values in fields.items():
                attrgetter(name)(target)[:] = values
        mujoco.mj_fwdKinematics(self.model, self.data)
        self.renderer.update_scene(self.data, self.camera)
        return self.renderer.render()

    def paint_sky(self, pixels: np.ndarray) -> None:
        sky = np.flatnonzero(self.model.tex_type == mujoco.mjtTexture.mjTEXTURE_SKYBOX)[0]
        self.model.tex_data[self.model.tex_adr[sky] :][: pixels.size] = pixels.ravel()
        mujoco.mjr_uploadTexture(self.model, self.renderer._mjr_context, sky)


def serve() -> None:
    replies = os.fdopen(os.dup(sys.stdout.fileno()), "wb")
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())  # What a driver prints must not corrupt the replies.
    mujoco.set_mju_user_warning(print)  # By default a warning leaves MUJOCO_LOG.TXT in the working folder.
    painter = Painter()
    while sys.stdin.buffer.peek(1):  # type: ignore[union-attr]
        method, arguments = pickle.load(sys.stdin.buffer)
        pickle.dump(getattr(painter, method)(*arguments), replies)
        replies.flush()


if __name__ == "__main__":
    serve()
