<host name="${HOST}">
  <facet on="no" size="1e3" empty="" tag="a" tag="b"/>
  <node name="">
    <agent name="no"/>
    <agent name="null"/>
    <agent name="1e3"/>
    <agent name="${x}"/>
    <agent name="a #b: [c]"/>
    <agent name="_boss"/>
    <agent name="@boss"/>
    <agent name=" padded "/>
    <agent name="agent-1"/>
    <agent>
      a stray line
      <facet note="one&#10;nodes: []"/>
      <component name="org.cougaar.ping.PingAdderPlugin(+0, -1, 2, @boss, padded, ${x}, elsewhere)"/>
      <component class=""/>
      <history/>
    </agent>
  </node>
  <node name="two&#9;words" template="Lean.xsl">
    <agent name="lone" class="com.example.Hermit">
      <component class="org.cougaar.demo.ping.PingSender"><argument name="target">no</argument></component>
      <component class="org.cougaar.demo.mesh.MeshPlugin"><argument value="targets=lone,shy"/></component>
    </agent>
    <agent name="shy">
      <component class="org.cougaar.demo.mesh.MeshPlugin"><argument>targets=lone</argument></component>
    </agent>
  </node>
</host>
