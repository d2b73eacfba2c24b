"""What other plugins may use of the plugin `records`."""

from kata_plugins.records.afresh import set_earlier_project_aside as set_earlier_project_aside
