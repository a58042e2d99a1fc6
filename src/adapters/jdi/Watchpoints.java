// Stops the program when a field changes.

import com.sun.jdi.ObjectReference;
import com.sun.jdi.event.ModificationWatchpointEvent;
import com.sun.jdi.request.ModificationWatchpointRequest;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;

final class Watchpoints {
    private final Session session;
    private final Map<String, Place.OfField> offered = new HashMap<>();
    private final List<ModificationWatchpointRequest> requests = new ArrayList<>();

    Watchpoints(Session session) {
        this.session = session;
    }

    Map<String, Object> describe(Json arguments) throws Exception {
        String expression = arguments.get("name").text("");
        Place place = new Evaluator(session.stacks.frame(arguments)).placeOrNull(expression);
        if (!(place instanceof Place.OfField field) || !isImmutable(field) || !session.vm.canWatchFieldModification()) {
            Map<String, Object> refusal = Json.object("description", "The JVM can watch only a field's own value.");
            refusal.put("dataId", null);
            return refusal;
        }
        String id = field.field() + "@" + (field.owner() == null ? 0 : field.owner().uniqueID());
        offered.put(id, field);
        return Json.object("dataId", id, "description", expression, "accessTypes", List.of("write"));
    }

    /** Whether the value can change only by a write to the field. */
    private static boolean isImmutable(Place.OfField place) {
        String type = place.typeName();
        return Types.isPrimitive(type) || Types.primitiveOf(type) != null || type.equals(Types.STRING)
                || place.get() instanceof ObjectReference object && Heap.as(object, "java.lang.Enum") != null;
    }

    Map<String, Object> set(Json arguments) {
        session.requests.deleteEventRequests(requests);
        requests.clear();
        List<Object> statuses = new ArrayList<>();
        for (Json wanted : arguments.get("breakpoints").items()) {
            Place.OfField place = offered.get(wanted.get("dataId").text(""));
            statuses.add(Json.object("verified", place != null));
            if (place == null) continue;
            ModificationWatchpointRequest request = session.requests.createModificationWatchpointRequest(place.field());
            if (place.owner() != null) request.addInstanceFilter(place.owner());
            request.putProperty(Place.class, place);
            requests.add(session.enable(request));
        }
        return Json.object("breakpoints", statuses);
    }

    Stop judge(ModificationWatchpointEvent event) throws Exception {
        if (!requests.contains(event.request()) || Objects.equals(event.valueCurrent(), event.valueToBe())) return null;
        Place.OfField place = (Place.OfField) event.request().getProperty(Place.class);
        // The event comes just before the write. Making that write early shows the new value on the line that
        // writes it, and the program then only repeats it.
        if (!place.field().isFinal()) place.set(event.valueToBe());
        return new Stop(event.thread(), "data breakpoint");
    }
}
