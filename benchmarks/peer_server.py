"""Runs in the peer's environment: mcp-server-qdrant in local mode, with its usual fp32 model.

Arguments: the port, and optionally a JSON Lines file of chunks with their vectors to start with.
"""

import json
import os
import sys

from fastembed import TextEmbedding
from fastembed.common.model_description import ModelSource, PoolingType
from qdrant_client import QdrantClient, models

MODEL = os.environ["EMBEDDING_MODEL"]
TextEmbedding.add_custom_model(MODEL, PoolingType.MEAN, True, ModelSource(hf=MODEL), 384, "onnx/model.onnx")

if sys.argv[2:]:
    # Storing 20,000 chunks through its tool takes minutes, and a scan costs the same whatever the vectors.
    name, collection = f"fast-{MODEL.split('/')[-1].lower()}", os.environ["COLLECTION_NAME"]
    client = QdrantClient(path=os.environ["QDRANT_LOCAL_PATH"])
    client.create_collection(collection, {name: models.VectorParams(size=384, distance=models.Distance.COSINE)})
    with open(sys.argv[2]) as lines:  # noqa: PTH123
        points = [
            models.PointStruct(id=number, vector={name: vector}, payload={"document": text, "metadata": None})
            for number, (text, vector) in enumerate(map(json.loads, lines))
        ]
    client.upsert(collection, points)
    client.close()
    del points, client

from mcp_server_qdrant.server import mcp  # noqa: E402  It opens the folder when it is imported.

mcp.run(transport="streamable-http", host="127.0.0.1", port=int(sys.argv[1]), path="/mcp/", log_level="error")
