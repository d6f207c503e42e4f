# What goes into the bundle. bundle.py runs this through PyInstaller.

import importlib.util
import re
from pathlib import Path

from PyInstaller.utils.hooks import collect_data_files, collect_submodules, copy_metadata

LEFT_OUT = [
    # Training, charts, clusters, GPUs and napari need Python
    "allsharp.napari", "allsharp.training", "allsharp.sparse.gpu", "numba.cuda", "numba_cuda",
    "torch", "onnx", "matplotlib", "dask", "distributed", "napari",
    "readline",  # which is GPL
    # What libraries would use if it were there
    "scipy", "pandas", "xarray", "IPython", "tkinter", "pytest", "hypothesis", "setuptools",
    "numba.testing", "numba.tests", "numpy.f2py", "numpy.testing", "PIL._avif",
    "onnxruntime.tools", "onnxruntime.transformers", "onnxruntime.quantization",
]
# Those that allsharp calls, and those that TIFF and CZI files are compressed with
CODECS = """shared shared_cython imcd cms png spng jpeg ljpeg jpegsof3 jpeg2k jpegxl jpegxr webp
    zlib zlibng deflate zstd lzma lerc ccitt pixarlog czi""".split()

package = Path(importlib.util.find_spec("allsharp").origin).parent
parts = (path.relative_to(package.parent).with_suffix("").parts for path in package.rglob("*.py"))
modules = [".".join(each).removesuffix(".__init__") for each in parts]

analysis = Analysis(
    ["launcher.py"],
    # These are imported by name, which PyInstaller cannot follow.
    hiddenimports=[
        *(name for name in modules if not name.startswith(tuple(LEFT_OUT))),
        *(f"imagecodecs._{codec}" for codec in CODECS),
        *collect_submodules("uvicorn"),
        *"numba._devicearray numba.mviewbuf czifile liffile nd2 pi_heif rawpy zarr".split(),
    ],
    datas=collect_data_files("allsharp") + copy_metadata("zarr") + copy_metadata("numcodecs"),
    excludes=LEFT_OUT,
    # numba's cache, which spares later runs the compiling, goes by the source files.
    module_collection_mode={"allsharp": "py"},
)
program = EXE(PYZ(analysis.pure), analysis.scripts, exclude_binaries=True, name="allsharp")
# onnxruntime's Python module holds all of it, and this second copy is for programs in C.
spare = re.compile(r"(lib)?onnxruntime\.(dll|so.*|.*dylib)")
files = [f for f in (*analysis.binaries, *analysis.datas) if not spare.fullmatch(Path(f[0]).name)]
COLLECT(program, files, name="allsharp")
