"""Writes first inputs for a fuzzer: seeds.py array|text FOLDER."""

import gzip
import io
import sys
from pathlib import Path

import numpy as np

SYSTEM = Path(__file__).resolve().parents[1] / "system"
sys.path.insert(0, str(SYSTEM))

from forms import BAD_INPUTS, draw_events, render  # noqa: E402

TEXTS = [
    b"src,dst,time,label,w\na,b,1,0,\nb,c,2,1,3\fw;time;dst;src\n1,5;0;a;d\n2;9;e;a\n"
    b"\fid,k,x\na,p,1\nb,q,2\nc,p,\nd,r,4\ne,p,5\f,node,time,label\n0,a,1,7\n",
    b"a,b,c,d\nx,y,2024-01-02T03:04:05.5+01:00,red\fd,c,b,a\nblue,2024-02-02 1:00 PM,z,x\n",
    b"% bip x\n1 2 1 1700000000\n2 1 1 1700000001\f3 4 1 1700000002\n\f1 5\n2 6\n",
    b",src,dst,time,ext_roll\n0,1,2,3.5,0\n1,2,3,4,1\n2,3,1,4,2\f1,2,9,0,test\n",
    b"user_id,item_id,timestamp,state_label,comma_separated_list_of_features\n0,0,0.0,0,1,2\n1,0,3,1,3,4\n",
    b'"src" "dst" "time"\n"1" a "b\nc" 01/02/24 10:00:00.5 UTC\n',
    b'src,dst,time\n"a\\"b",2,13/01/2024\n\f2,3,14/01/2024\n'
    b'\f"id" "x"\n"1" 2 F\n"2" 3 t\n\fnode,time,label\n',
    b'{"src":1,"dst":"a\\n","time":1.5,"x":{"y":[1,"z"]},"label":"w"}\n\f{"time":2,"dst":1.0,"src":3}\n',
    b"#fields\tts\tid.orig_h\tid.resp_h\tw\n1700000000\ta\tb\t-\n\f1700000000\ta\tb\t1,000.5\n",
    b"a,b,1,x|y\nb,1e+05,1,['y']\n\fa,b,1,x|y\nc,100000.0,2,z\n",
    gzip.compress(b"1,a,b,red,2\n" * 400, mtime=0),
]


def arrays():
    yield from (path.read_bytes() for path in (SYSTEM / "arrays").glob("*.pt"))
    for kind in ["<f2", ">f4", "<f8", "i1", ">u8", "?"]:
        for order in "CF":
            buffer = io.BytesIO()
            np.save(buffer, np.arange(12).reshape(4, 3).astype(kind, order))
            yield buffer.getvalue()


def texts():
    rng = np.random.default_rng(0)
    files = [render(draw_events(rng, 4), rng) for _ in range(40)] + TEXTS * 24
    files += [text.encode() if isinstance(text, str) else text for text in BAD_INPUTS.values()]
    for text in files:
        yield (bytes(2) if rng.random() < 0.2 else rng.bytes(2)) + text[:8000]


name, folder = sys.argv[1:]
for number, seed in enumerate({"array": arrays, "text": texts}[name]()):
    (Path(folder) / f"seed{number}").write_bytes(seed)
