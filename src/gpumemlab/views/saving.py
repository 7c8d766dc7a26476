"""A Jupyter server extension that saves each explorer as its still picture.

A widget lives in its kernel. Saved as a widget, it would come back as "model not found".
"""

from typing import Any

WIDGET_VIEW = "application/vnd.jupyter.widget-view+json"
HAS_STILL = "gpumemlab_still"  # in an output's metadata; other people's widgets are left alone


def keep_stills(model: dict[str, Any], **_: Any) -> None:
    if model.get("type") == "notebook":
        for cell in model.get("content", {}).get("cells", ()):
            for output in cell.get("outputs", ()):
                if output.get("metadata", {}).get(HAS_STILL):
                    output["data"].pop(WIDGET_VIEW, None)


def _jupyter_server_extension_points() -> list[dict[str, str]]:
    return [{"module": __name__}]


def _load_jupyter_server_extension(server: Any) -> None:
    server.contents_manager.register_pre_save_hook(keep_stills)
